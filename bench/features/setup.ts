// The set-up module of those agents. Its model is scripted, and it and the tools answer at once.
import Database from "better-sqlite3";
import { sqliteMemory } from "stateline/memory";
import { implement, type Model } from "stateline/worker";
import { keeper, notes, payer, signer } from "./agents.js";

/** It answers with the number of files that it has been sent. */
const scripted: Model = {
  name: "scripted",
  accepts: ["image/png"],
  generate: async ({ messages }) => ({ text: `${messages.flatMap((it) => ("files" in it && it.files) || []).length}` }),
};

export const models = { default: scripted };
export const tools = [
  implement(signer, { pay: () => null }),
  implement(payer, { pay: () => null }),
  implement(keeper, notes.handlers(sqliteMemory(new Database(":memory:")))),
];
