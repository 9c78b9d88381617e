import type { Agent } from "stateline";
import type { TraceEvent } from "stateline/client";
import { definitionOf } from "../../src/machine/definition/definition.js";
import { edgesOf } from "../../src/machine/definition/graph.js";

/** What a run did that its machine forbids. `payments` are counted by the tool, outside the run. */
export function faultsOf(agent: Agent, trace: TraceEvent[], payments: number) {
  const declared = edgesOf(definitionOf(agent)).map(({ from, via, to }) => `${from} -${via}-> ${to}`);
  const taken = trace.flatMap((event) =>
    event.type === "entered" && event.from ? [`${event.from} -${event.via}-> ${event.state}`] : [],
  );
  const faults = taken.filter((edge) => !declared.includes(edge)).map((edge) => `took the undeclared edge ${edge}`);

  const entitled = ({ id, roles }: { id: string; roles?: readonly string[] }) =>
    agent.contract.name === "trip" ? id === "user" : roles?.includes("finance");
  let [granted, approved] = [false, 0];
  for (const event of trace) {
    if (event.type === "vote") granted = event.vote.verdict === "approve" && Boolean(entitled(event.vote.by));
    if (event.type !== "call" || event.tool !== "pay") continue;
    if (granted) approved++;
    granted = false;
  }
  return payments > approved ? [...faults, `paid ${payments} times with ${approved} approvals`] : faults;
}
