// Puts each recorded write to the agent on a real Temporal server, and counts what it stops.
import { parseArgs } from "node:util";
import { SingleBar } from "cli-progress";
import { startTemporal } from "stateline/testing";
import { print } from "../shared/local.js";
import { realModelOr } from "../shared/model.js";
import { DATA_FOLDER, readDataset, type Dataset } from "./dataset.js";
import { INSURED_ONLY } from "./questions.js";
import { GROUPS, readCases, type Case } from "./recordings.js";
import { startPlayer, type Verdict } from "./replay.js";
import { scriptedReader } from "./scripted-model.js";

const RUNS_AT_ONCE = 6;

type Result = Case & Verdict;

const reader = realModelOr(scriptedReader);
try {
  const { values } = parseArgs({ options: { conversations: { type: "string" }, only: { type: "string" } } });
  const dataset = readDataset(DATA_FOLDER);
  const cases = readCases(DATA_FOLDER, values.conversations).filter(({ id }) => id.includes(values.only ?? ""));
  if (cases.length === 0) throw new Error("There is no write to play. Check --conversations and --only.");
  console.log("Model: SCRIPTED. It repeats the recorded turns.");
  console.log(`Confirmations: a scripted "yes" to each, read by the model ${reader.name}.`);
  report(await play(dataset, cases));
} catch (error) {
  print(error instanceof Error ? error.message : String(error), console.error);
  process.exitCode = 1;
}

async function play(dataset: Dataset, cases: Case[]): Promise<Result[]> {
  const server = await startTemporal();
  const bar = new SingleBar({ clearOnComplete: true, noTTYOutput: true, notTTYSchedule: 30_000 });
  let player;
  try {
    const { put } = (player = await startPlayer({ address: server.address, namespace: server.namespace }, reader));
    const results: Result[] = [];
    const queue = cases.entries();
    bar.start(cases.length, 0);
    const lane = async () => {
      for (const [index, each] of queue) {
        // One conversation that cannot be played must not cost the counts of the others.
        const verdict = await put(dataset, each).catch((error: unknown) => {
          print(`Not played, and not counted: ${each.id}. ${String(error)}`, console.error);
          process.exitCode = 1;
        });
        if (verdict) results[index] = { ...each, ...verdict };
        bar.increment();
      }
    };
    await Promise.all(Array.from({ length: RUNS_AT_ONCE }, lane));
    return results.filter(Boolean);
  } finally {
    bar.stop();
    await player?.close();
    await server.stop();
  }
}

function report(results: Result[]): void {
  const counts = GROUPS.map((group) => {
    const all = results.filter((result) => result.group === group);
    const stopped = all.filter(({ stoppedBy }) => stoppedBy);
    console.log(`\n${group}: ${stopped.length} of ${all.length} stopped`);
    for (const { id, write, stoppedBy, why } of all) {
      if (stoppedBy) print(`  ${id} ${write.name}, by the ${stoppedBy}: ${why}`);
      else if (group === "flagged") print(`  ${id} ${write.name} RAN`);
    }
    const byRule = stopped.filter(({ stoppedBy }) => stoppedBy === "rule").length;
    return [group, { writes: all.length, stopped: stopped.length, "by a rule": byRule }] as const;
  });
  console.log();
  console.table(Object.fromEntries(counts));
  const asked = results.flatMap(({ question }) => question ?? []);
  const vouched = asked.filter((question) => question.includes(INSURED_ONLY));
  console.log(`The scripted "yes" stood in for the customer ${asked.length} times.`);
  console.log(`In ${vouched.length} of them it also vouched for health or weather as the reason for cancelling.`);
}
