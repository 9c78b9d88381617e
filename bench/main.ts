// npm run bench -- --help
import { CONTENDERS } from "./contenders/index.js";
import { readOptions, type Options } from "./options.js";
import { findingText, targetsText } from "./report/markdown.js";
import type { Finding } from "./report/types.js";
import { installPeers } from "./rig/install.js";
import { timed } from "./rig/pace.js";
import { Rig } from "./rig/rig.js";
import type { Section } from "./sections/shared.js";
import { throughput } from "./sections/throughput.js";
import { turns } from "./sections/turns.js";

const USUAL: Record<string, Section> = { turns, throughput };
const EXTRA: Record<string, Section> = {};

async function run(options: Options): Promise<void> {
  if (options.contenders.some((name) => CONTENDERS[name].isPeer)) installPeers();
  const rig = await Rig.open();
  const findings: Finding[] = [];
  try {
    for (const name of options.sections) {
      console.error(name);
      const { ms, value: finding } = await timed(() => (USUAL[name] ?? EXTRA[name]!)(rig, options));
      await rig.clear();
      findings.push(finding);
      console.error(`${name} took ${Math.round(ms / 1000)} s`);
      console.log(`\n${findingText(finding)}\n`);
    }
    console.log(targetsText(findings));
  } finally {
    await rig.close();
  }
}

const options = readOptions(Object.keys(USUAL), Object.keys(EXTRA));
if (options) await run(options);
