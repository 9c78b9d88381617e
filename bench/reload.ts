// How long a save in `stateline dev` takes until the new code answers, beside an earlier commit's.
// npm run bench:reload -- [--against COMMIT] [--repeats N]
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { connect } from "stateline/client";
import { startTemporal } from "stateline/testing";
import { freePort } from "../src/testing/temporal-process.js";
import { buildSource } from "../test/support/built.js";
import { judge, ratios, spreadRows } from "./report/figures.js";
import { findingText, targetsText } from "./report/markdown.js";
import { familyCpuMsOf } from "./rig/cpu.js";
import { interleave, timed } from "./rig/pace.js";
import { ROOT } from "./rig/paths.js";

const RELEASE = "9c86a38";
/** Inside the checkout, so that its packages are found. */
const FOLDER = join(ROOT, ".stateline/bench/reload");
/** `dev` is at rest once it has used less than this much CPU in this much time. */
const REST = { cpuMs: 150, ms: 4000 };

/** The scripted model answers with its prompt, which shows whose code has asked it. */
const SETUP = `
import { implement } from "stateline/worker";
import { expense } from "./agent.js";
export const models = { default: { name: "scripted", generate: async ({ system }) => ({ text: system }) } };
export const tools = [implement(expense, { pay: () => ({ receipt: "R1" }) })];
`;

const { values } = parseArgs({
  options: { against: { type: "string", default: RELEASE }, repeats: { type: "string", default: "7" } },
});
const earlier = join(FOLDER, "earlier");
rmSync(FOLDER, { recursive: true, force: true });
mkdirSync(earlier, { recursive: true });
const archive = ["archive", values.against, "src", "template", "package.json"];
execFileSync("tar", ["-x", "-C", earlier], { input: execFileSync("git", archive, { cwd: ROOT, maxBuffer: 1e9 }) });
const AGENT = readFileSync(join(earlier, "template/src/agent.ts"), "utf8");
const server = await startTemporal();
const closers = [() => server.stop()];

/** `dev` under plain Node, in the project of `stateline init`, with one chat open. */
async function open(name: string, source: string, taskQueue: string) {
  const cwd = join(FOLDER, taskQueue);
  await buildSource(source, join(cwd, "node_modules/stateline"));
  cpSync(join(earlier, "template/tsconfig.json"), join(cwd, "tsconfig.json"));
  for (const [file, text] of Object.entries({
    "package.json": '{"type":"module"}',
    "agent.ts": AGENT,
    "setup.ts": SETUP,
  }))
    writeFileSync(join(cwd, file), text);

  const { address, namespace } = server;
  const port = await freePort();
  const flags = ["--address", address, "--namespace", namespace, "--task-queue", taskQueue, "--studio-port", `${port}`];
  const dev = spawn(process.execPath, ["node_modules/stateline/dist/cli/main.js", "dev", "agent.ts", ...flags], {
    cwd,
    stdio: ["ignore", "pipe", "inherit"],
  });
  const exited = once(dev, "exit");
  closers.push(async () => void (dev.kill(), await exited));
  await Promise.race([
    once(dev.stdout, "data"),
    exited.then(() => Promise.reject(new Error(`${name} did not start.`))),
  ]);
  const client = await connect({ address, namespace, taskQueue, timeout: "2m" });
  closers.push(() => client.close());
  const run = await client.start("expense", { input: {} });

  async function project(revision: number): Promise<{ revision: number; generation: number; error?: string }> {
    const init = {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify({ revision }),
    };
    const response = await fetch(`http://127.0.0.1:${port}/api/watch`, init);
    return ((await response.json()) as { project?: never }).project ?? project(revision);
  }
  const cpuMs = () => familyCpuMsOf(dev.pid!);
  async function rest(): Promise<void> {
    for (let before = -Infinity; cpuMs() - before >= REST.cpuMs; await sleep(REST.ms)) before = cpuMs();
  }
  await run.ask("Hello.");
  await rest();

  async function save() {
    let state = await project(-1);
    const [{ generation }, before] = [state, cpuMs()];
    const mark = `Save ${generation}.`;
    const { ms } = await timed(async () => {
      writeFileSync(join(cwd, "agent.ts"), AGENT.replace('prompt: "', `prompt: "${mark} `));
      while (state.generation === generation) {
        state = await project(state.revision);
        if (state.error) throw new Error(state.error);
      }
      while (!(await run.ask("Hello.")).replies.some((reply) => reply.includes(mark)));
    });
    const cpu = cpuMs() - before;
    await rest();
    return { ms, cpu, allCpu: cpuMs() - before };
  }
  return { name, save };
}

try {
  const subjects = [await open(values.against, earlier, "before"), await open("this checkout", ROOT, "now")];
  const samples = await interleave(subjects, Number(values.repeats), ({ save }) => save());
  const [before, now] = [...samples.values()];
  const keys = ["ms", "cpu", "allCpu"] as const;
  const finding = {
    title: "A save in `stateline dev`",
    note: "From writing the agent's file until a chat that was open has an answer under the new prompt.",
    tables: [
      [["version", "time, ms", "CPU in that time, ms", "CPU until `dev` is at rest, ms"], ...spreadRows(samples, keys)],
    ],
    targets: [
      ...judge(`a save until its answer, to ${values.against}`, ratios("ms", now, before), "at most", 0.5),
      ...judge(`the CPU in that time, to ${values.against}`, ratios("cpu", now, before), "at most", 0.5),
    ],
  };
  console.log(`${findingText(finding)}\n\n${targetsText([finding])}`);
} finally {
  for (const close of closers.reverse()) await close();
}
