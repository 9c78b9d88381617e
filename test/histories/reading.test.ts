// What a client reads from a stored history must be what a worker answers after replaying it.
import { fileURLToPath } from "node:url";
import { defaultPayloadConverter } from "@temporalio/common";
import { historyFromJSON } from "@temporalio/common/lib/proto-utils";
import { Worker } from "@temporalio/worker";
import { bundleAgents } from "stateline/worker";
import { expect, test } from "vitest";
import { Execution } from "../../src/client/execution.js";
import { applyPatch } from "../../src/machine/format/patch.js";
import { COURIER_WORKFLOW } from "../../src/machine/format/wire.js";
import { expectDecided, wire } from "../support/decisions.js";
import * as agents from "./agents.js";
import { readAll } from "./stored.js";

const executions = readAll()
  .flatMap(({ release, scenario, executions }) =>
    executions.map(({ workflowId, history }) => {
      const events = historyFromJSON(history).events!;
      const type = events[0]!.workflowExecutionStartedEventAttributes!.workflowType!.name!;
      return { release, scenario, workflowId, history, events, type };
    }),
  )
  .filter(({ type }) => type !== COURIER_WORKFLOW);
const newExecution = (workflowId: string) =>
  new Execution({ namespace: "default", workflowId }, async (payload) => defaultPayloadConverter.fromPayload(payload));

test("a stored history gives the trace, the state and the past steps that its queries give", async () => {
  const asking = fileURLToPath(new URL("./asking.ts", import.meta.url));
  const workflowBundle = await bundleAgents({
    agents: new URL("./agents.ts", import.meta.url),
    temporal: { interceptors: { workflowModules: [asking] } },
  });
  let told: string | undefined;
  const sinks = { test: { tell: { fn: (_info, json: string) => void (told = json), callDuringReplay: true } } };
  const compared: string[] = [];
  let index = 0;
  for await (const { error } of Worker.runReplayHistories({ workflowBundle, sinks }, executions)) {
    const { release, scenario, workflowId, events } = executions[index++]!;
    const [name, answers] = [`${release}/${scenario} ${workflowId}`, told && JSON.parse(told)];
    told = undefined;
    expect(error, name).toBeUndefined();
    if (events.at(-1)!.workflowExecutionTerminatedEventAttributes) continue;

    const execution = newExecution(workflowId);
    await execution.read(events);
    expect([execution.lacksEvents, answers.entries.length > 0], name).toEqual([release < "0.3", release < "0.3"]);
    for (const entry of answers.entries) execution.add(entry);
    const { record } = execution;
    const past = answers.past.map((_page, index: number) => record.past(index + 1));
    const read = { snapshot: record.state!.snapshot, trace: record.page(0, Infinity).events, past };
    expect({ ...wire(read), entries: answers.entries }, name).toEqual(answers);
    compared.push(`${release}/${scenario}`);
  }
  expect(new Set(compared)).toEqual(new Set(executions.map(({ release, scenario }) => `${release}/${scenario}`)));
});

const latest = executions.filter(({ release }) => release === "0.3.0");

test("each event that is read leads to the decision on record", async () => {
  const kinds = new Set<string>();
  for (const { workflowId, events, type } of latest) {
    const execution = newExecution(workflowId);
    await execution.read(events);
    const agent = Object.values(agents).find(({ contract }) => contract.name === type)!;
    let state = execution.record.began;
    for (const { event, decision } of execution.decisions) {
      expectDecided(agent, state, event, decision);
      state = applyPatch(state, decision.patch);
      kinds.add(event.type);
    }
  }
  const expected = ["start", "input", "model", "tool", "opened", "report", "wake", "cancel", "resume", "gone"];
  expect([...kinds]).toEqual(expect.arrayContaining(expected));
});
