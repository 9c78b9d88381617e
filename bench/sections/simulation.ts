// Does a chat ten times as long cost `simulate` more than ten times as much?
import { simulate } from "stateline/testing";
import { talker } from "../contenders/stateline/agents.js";
import { figure, judge, ratios, spreadRows } from "../report/figures.js";
import { ownCpuMs } from "../rig/cpu.js";
import { interleave } from "../rig/pace.js";
import type { Section } from "./shared.js";

const REPLY = "A short reply to the message.";
const scripted = { name: "scripted", generate: () => Promise.resolve({ text: REPLY }) };

async function measure({ messages }: { messages: number }) {
  const began = ownCpuMs();
  const run = simulate(talker, { input: "Talk.", models: { default: scripted } });
  for (let count = 0; count < messages; count++)
    if ((await run.ask(`This is message ${count}.`)).replies[0] !== REPLY) throw new Error("A message got no reply.");
  return { cpuMs: ownCpuMs() - began };
}

export const simulation: Section = async (_rig, { turns, repeats }) => {
  const sizes = [turns, turns * 10].map((messages) => ({ name: figure(messages), messages }));
  await measure(sizes[0]!);
  const samples = await interleave(sizes, repeats, measure);
  const [short, long] = [...samples.values()];
  return {
    title: "A long chat in memory",
    note: "One run in `simulate`, whose scripted model is given the whole conversation at each message.",
    tables: [[["messages", "CPU, ms"], ...spreadRows(samples, ["cpuMs"])]],
    targets: judge(
      `CPU in \`simulate\`, ${sizes[1]!.name} messages to ${sizes[0]!.name}`,
      ratios("cpuMs", long, short),
      "at most",
      12,
    ),
  };
};
