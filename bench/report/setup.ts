// What a run was made on.
import { readFileSync } from "node:fs";
import { availableParallelism, cpus, totalmem, type } from "node:os";
import { join } from "node:path";
import { PEERS, ROOT } from "../rig/paths.js";
import type { Rig } from "../rig/rig.js";
import { table } from "./markdown.js";

const PACKAGES: [user: string, folder: string, names: string[]][] = [
  ["Stateline, floor and loop", ROOT, ["@temporalio/worker", "openai"]],
  ["Agents plugin", PEERS, ["@temporalio/openai-agents", "@temporalio/worker", "@openai/agents-core"]],
  ["LangGraph", PEERS, ["@langchain/langgraph", "@langchain/langgraph-checkpoint-sqlite", "@langchain/openai"]],
  ["type-checking", ROOT, ["typescript", "zod"]],
];

export async function setupText(rig: Rig, repeats: number): Promise<string> {
  const { serverVersion } = await rig.connection.workflowService.getSystemInfo({});
  const machine = `${availableParallelism()} cores (${cpus()[0]?.model.trim()}), ${Math.round(totalmem() / 2 ** 30)} GB, ${type()}`;
  const versions = PACKAGES.map(([user, folder, names]) => [
    user,
    names.map((name) => `\`${name}\` ${versionOf(join(folder, "node_modules", name))}`).join(", "),
  ]);
  return [
    "### Versions and hardware",
    `Stateline ${versionOf(ROOT)}, Node ${process.versions.node} and Temporal Server ${serverVersion}, on ${machine}. Repeats: ${repeats}.`,
    table([["for", "packages"], ...versions]),
  ].join("\n\n");
}

function versionOf(folder: string): string {
  return (JSON.parse(readFileSync(join(folder, "package.json"), "utf8")) as { version: string }).version;
}
