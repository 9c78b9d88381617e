// What the tests of the claims fixture share. Its models are scripted.
import { createCipheriv, createDecipheriv, randomBytes, randomUUID } from "node:crypto";
import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { PayloadCodec } from "@temporalio/common";
import Database from "better-sqlite3";
import { sqliteMemory } from "stateline/memory";
import { folderStore, implement, loadFile, type Model } from "stateline/worker";
import { onTestFinished } from "vitest";
import { pdf } from "../support/files.js";
import { startRig, type Rig } from "../support/rig.js";
import { assessor, claim, customer } from "./fixtures/claims.js";

/** It records the damage once the user says "broken". */
const scripted: Model = {
  name: "scripted",
  accepts: ["*/*"],
  async generate({ messages }) {
    const said = messages.findLast((it) => it.role === "user" && !it.note)!.content;
    if (said.includes("broken")) return { text: "", calls: [{ name: "record", args: { damage: said } }] };
    return {
      text: `I see ${
        messages
          .flatMap((it) => it.files ?? [])
          .map(({ data }) => data.length)
          .join() || "nothing"
      }.`,
    };
  },
};

export async function startClaims(options: Partial<Parameters<typeof startRig>[0]> = {}) {
  const folder = mkdtempSync(join(tmpdir(), "stateline-claims-"));
  const database = new Database(":memory:");
  const memories = sqliteMemory(database);
  const assess = async ({ files }, context) => {
    const bytes = await Promise.all(files.map((file) => loadFile(file, context)));
    return pdf(Buffer.concat(bytes).toString("latin1").slice(0, 1000), "report.pdf");
  };
  const tools = [implement(claim, customer.handlers(memories)), implement(assessor, { assess })];
  const agents = new URL("./fixtures/claims.ts", import.meta.url);
  const rig = await startRig({ agents, models: { default: scripted }, tools, store: folderStore(folder), ...options });
  onTestFinished(async () => {
    await rig.close();
    rmSync(folder, { recursive: true });
  });
  const start = (memo = {}, how = {}) =>
    rig.client.start(claim, { input: {}, memo: { tenant: "acme", user: "u1", ...memo }, ...how });
  /** All that the store holds for runs. */
  const stored = () =>
    readdirSync(folder, { recursive: true, encoding: "utf8" })
      .filter((name) => !name.startsWith("namespace-"))
      .map((name) => join(folder, name))
      .filter((path) => statSync(path).isFile())
      .map((path) => readFileSync(path));
  return { rig, folder, database, memories, start, stored };
}

export const marker = () => `m${randomUUID().replaceAll("-", "")}`;
export const staff = (id = "s1", tenant = "acme") => ({
  verdict: "approve" as const,
  by: { id, roles: [`${tenant}:claims`] },
});

/** All that the server keeps of the rig's task queue: each execution's listing and history, as stored. */
export async function serverText({ temporal, taskQueue, namespace }: Rig) {
  const text = (value: unknown): string =>
    value instanceof Uint8Array
      ? Buffer.from(value).toString()
      : typeof value === "object" && value
        ? Object.values(value).map(text).join(" ")
        : String(value);
  const { executions } = await temporal.workflowService.listWorkflowExecutions({
    namespace,
    query: `TaskQueue = "${taskQueue}"`,
  });
  const histories = executions.map(({ execution }) =>
    temporal.workflowService.getWorkflowExecutionHistory({ namespace, execution }),
  );
  return text([executions, await Promise.all(histories)]);
}

/** It encrypts the same bytes differently each time. */
export function encrypting(): PayloadCodec {
  const key = randomBytes(32);
  return {
    encode: async (payloads) =>
      payloads.map(({ metadata, data }) => {
        const iv = randomBytes(16);
        return {
          metadata: { ...metadata, iv },
          data: createCipheriv("aes-256-ctr", key, iv).update(data ?? Buffer.alloc(0)),
        };
      }),
    decode: async (payloads) =>
      payloads.map((payload) => {
        const { iv, ...metadata } = payload.metadata!;
        return iv
          ? { metadata, data: createDecipheriv("aes-256-ctr", key, iv).update(Buffer.from(payload.data ?? [])) }
          : payload;
      }),
  };
}
