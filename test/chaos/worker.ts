// The options of one chaos worker, which runs in a process of its own.
import { randomUUID } from "node:crypto";
import { Context } from "@temporalio/activity";
import { implement, openai, type ToolContext } from "stateline/worker";
import { parcel, reminder, tools as contracts } from "./agents/shared.js";
import type { Request } from "./ledger.js";

const { CHAOS_VERSION, CHAOS_BUNDLE, CHAOS_LEDGER, CHAOS_MODEL, CHAOS_BREAK_KEY } = process.env;

const viaLedger = (tool: keyof typeof contracts) => async (args: { ref: string }, context: ToolContext) => {
  const request: Request = {
    what: `${tool} ${args.ref}`,
    effect: contracts[tool].effect,
    key: CHAOS_BREAK_KEY ? randomUUID() : context.idempotencyKey,
    scheduledAt: Context.current().info.currentAttemptScheduledTimestampMs,
  };
  const response = await fetch(CHAOS_LEDGER!, { method: "POST", body: JSON.stringify(request) });
  if (!response.ok) throw new Error(`The ledger answered ${response.status}.`);
  return args;
};

const handlers = {
  lookUp: viaLedger("lookUp"),
  reserve: viaLedger("reserve"),
  release: viaLedger("release"),
  charge: viaLedger("charge"),
  ship: viaLedger("ship"),
};

export const agents = new URL(`./agents/${CHAOS_VERSION}.ts`, import.meta.url);
const { order } = (await import(agents.href)) as typeof import("./agents/v1.js");

export const bundle = { codePath: CHAOS_BUNDLE };
export const models = { default: openai({ model: "scripted", baseURL: CHAOS_MODEL!, apiKey: "none", attempts: 30 }) };
export const tools = [implement(order, handlers), implement(parcel, handlers), implement(reminder, handlers)];
export const failover = "5s";
export const logLevel = "ERROR";
