// npm run bench -- --help
import { join } from "node:path";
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

async function run(options: Options): Promise<void> {
  const rig = await Rig.open({ production: options.production });
  const findings: Finding[] = [];
  try {
    for (const name of options.sections) {
      console.error(name);
      const { ms, value: finding } = await timed(() => SECTIONS[name]!(rig, options));
      await rig.clear();
      findings.push(finding);
      console.error(`${name} took ${Math.round(ms / 1000)} s`);
      console.log(`\n${findingText(finding)}\n`);
    }
    console.log(targetsText(findings));
    if (!options.isFull) console.log("\nThis was a part of the benchmark. Small sizes overstate the cost of a turn.");
    else await writeDocs(join(ROOT, "bench"), findings, await setupText(rig, options.repeats));
  } finally {
    await rig.close();
  }
}

// Lets the rig remove its files. Its processes end with this one.
process.once("SIGINT", () => process.exit(130));

const options = readOptions(Object.keys(SECTIONS));
if (options) await run(options);
