// npm run bench -- --help
import { existsSync } from "node:fs";
import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { readOptions, type Options } from "./options.js";
import { writeDocs } from "./report/docs.js";
import { findingText, targetsText } from "./report/markdown.js";
import { setupText } from "./report/setup.js";
import type { Finding } from "./report/types.js";
import { timed } from "./rig/pace.js";
import { ROOT } from "./rig/paths.js";
import { Rig } from "./rig/rig.js";
import { application } from "./sections/application.js";
import { chatHistory } from "./sections/chat-history.js";
import { chat } from "./sections/chat.js";
import { failover } from "./sections/failover.js";
import { firstAnswer } from "./sections/first-answer.js";
import { imports } from "./sections/imports.js";
import { inputCosts } from "./sections/input-cost.js";
import { features } from "./sections/features.js";
import { longRun } from "./sections/long-run.js";
import { memory } from "./sections/memory.js";
import { message } from "./sections/message.js";
import { restart } from "./sections/restart.js";
import { scaling } from "./sections/scaling.js";
import type { Section } from "./sections/shared.js";
import { simulation } from "./sections/simulation.js";
import { throughput } from "./sections/throughput.js";
import { turns } from "./sections/turns.js";
import { twoWorkers } from "./sections/two-workers.js";
import { types } from "./sections/types.js";
import { waiting } from "./sections/waiting.js";

const SECTIONS: Record<string, Section> = {
  turns,
  "two-workers": twoWorkers,
  scaling,
  "long-run": longRun,
  throughput,
  memory,
  waiting,
  application,
  failover,
  restart,
  "first-answer": firstAnswer,
  chat,
  "chat-history": chatHistory,
  "input-cost": inputCosts,
  message,
  features,
  simulation,
  imports,
  types,
};

/** Each section has a server of its own, so the runs that one leaves open do not weigh on the next. */
async function withRig<T>({ production }: Options, work: (rig: Rig) => Promise<T>): Promise<T> {
  const rig = await Rig.open({ production });
  try {
    return await work(rig);
  } finally {
    await rig.close();
  }
}

async function run(options: Options): Promise<void> {
  // A whole run takes an hour, so one that fails goes on from the section that failed.
  const progress = join(ROOT, ".stateline", "bench", `unfinished-${options.repeats}.json`);
  const resumes = options.isFull && existsSync(progress);
  const found = resumes ? (JSON.parse(await readFile(progress, "utf8")) as Record<string, Finding>) : {};
  if (resumes) console.error(`Going on from ${progress}. Delete it to start anew.`);
  await mkdir(dirname(progress), { recursive: true });

  for (const name of options.sections.filter((section) => !found[section])) {
    console.error(name);
    const { ms, value: finding } = await timed(() => withRig(options, (rig) => SECTIONS[name]!(rig, options)));
    found[name] = finding;
    if (options.isFull) await writeFile(progress, JSON.stringify(found));
    console.error(`${name} took ${Math.round(ms / 1000)} s`);
    console.log(`\n${findingText(finding)}\n`);
  }

  const findings = options.sections.map((name) => found[name]!);
  console.log(targetsText(findings));
  if (!options.isFull)
    return console.log("\nThis was a part of the benchmark. Small sizes overstate the cost of a turn.");
  await writeDocs(join(ROOT, "bench"), findings, await withRig(options, (rig) => setupText(rig, options.repeats)));
  await rm(progress);
}

// Lets the rig remove its files. Its processes end with this one.
process.once("SIGINT", () => process.exit(130));

const options = readOptions(Object.keys(SECTIONS));
if (options) await run(options);
