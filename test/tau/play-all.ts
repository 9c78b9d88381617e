// npm run tau
import { startTemporal } from "stateline/testing";
import { conversations, hasData, isEmptyResult, play } from "./play.js";

if (!hasData) {
  console.error("The recordings are missing. They belong in ../shared/data/tau-retail, beside the checkout.");
  process.exit(1);
}

const all = conversations();
const server = await startTemporal();
const results = await play(all, { address: server.address, namespace: server.namespace, taskQueue: "tau" }).finally(
  () => server.stop(),
);
const departed = results.filter(({ departures }) => departures.length > 0);
for (const { id, departures } of departed) console.log(`${id}: ${departures.join(" ")}`);

const turns = all.flatMap(({ messages }) => messages.filter(({ role }) => role === "assistant"));
const calls = turns.filter(({ tool_calls }) => tool_calls).length;
console.log(
  `${all.length - departed.length} of ${all.length} conversations equal their recording (${calls} tool calls, ${turns.length - calls} replies).`,
);
const padded = all.filter(({ messages }) => messages.some(isEmptyResult)).length;
console.log(`In ${padded} of them, a tool's empty result went to the model as "(empty)", as it is meant to.`);
process.exitCode = departed.length > 0 ? 1 : 0;
