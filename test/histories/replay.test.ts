// If one of these fails, runs that are open in users' namespaces would be stuck after they upgrade.
// Mend the code, with `patched()` where the shell has to change. Never record a shipped release again.
import { fileURLToPath } from "node:url";
import { defaultPayloadConverter } from "@temporalio/common";
import { historyFromJSON } from "@temporalio/common/lib/proto-utils";
import { Worker, type WorkflowBundle } from "@temporalio/worker";
import { bundleAgents, implement, type WorkerOptions } from "stateline/worker";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { ACTIVITIES, COURIER_WORKFLOW } from "../../src/machine/format/wire.js";
import { startRig, traceOf, type Rig } from "../support/rig.js";
import * as agents from "./agents.js";
import { SCENARIOS } from "./scenarios.js";
import { readAll, textOf } from "./stored.js";

const FORMATS = { "0.1.0": 1, "0.2.0": 2, "0.3.0": 3 };
const stored = readAll();
const module = (name: string) => new URL(`./${name}.ts`, import.meta.url);
const today = await bundleAgents({ agents: module("agents") });

/** Why each history that does not replay does not. */
async function replay(workflowBundle: WorkflowBundle, recordings = stored) {
  const histories = recordings.flatMap(({ release, scenario, executions }) =>
    executions.map((execution) => ({ ...execution, name: `${release}/${scenario}` })),
  );
  const failures: string[] = [];
  let count = 0;
  for await (const { error, workflowId } of Worker.runReplayHistories({ workflowBundle }, histories)) {
    if (error) failures.push(`${histories[count]!.name} ${workflowId}: ${error.name}: ${error.message}`);
    count++;
  }
  expect(count).toBe(histories.length);
  return failures;
}

describe("stored histories", () => {
  test("cover every scenario, every kind of state and every activity", () => {
    expect(new Set(stored.map(({ scenario }) => scenario))).toEqual(new Set(Object.keys(SCENARIOS)));
    const kinds = ["action", "approval", "child", "final", "human", "model", "parallel", "wait"];
    expect(new Set(stored.flatMap((recording) => recording.kinds))).toEqual(new Set(kinds));
    const text = textOf(stored);
    expect([...Object.values(ACTIVITIES), COURIER_WORKFLOW].filter((name) => !text.includes(name))).toEqual([]);
  });

  test("name no machine, process or path", () => {
    expect(textOf(stored).match(/.{0,40}(\d@[\w-]|node_modules|\.[jt]s:\d|file:\/\/|"\/[a-z]+\/).{0,40}/g)).toBeNull();
  });

  test("replay on today's code", async () => {
    expect(await replay(today)).toEqual([]);
  });

  test("replay where every machine has been rewritten", async () => {
    expect(await replay(await bundleAgents({ agents: module("changed-agents") }))).toEqual([]);
  });

  test("do not replay where the shell has changed without a patch", async () => {
    const temporal = { interceptors: { workflowModules: [fileURLToPath(module("changed-shell"))] } };
    const broken = await bundleAgents({ agents: module("agents"), temporal });
    const undo = stored.filter(({ scenario }) => scenario === "undo");
    expect(await replay(broken, undo)).toEqual(undo.map(() => expect.stringContaining("DeterminismViolationError")));
  });
});

describe("a stored rollover snapshot", () => {
  const shown: string[] = [];
  const called: string[] = [];
  const handler = (name: string) => (args: { amount: number }) => (called.push(`${name} ${args.amount}`), args);
  const handlers = ({ contract }) =>
    Object.fromEntries(Object.keys(contract.tools).map((name) => [name, handler(name)]));
  const model: WorkerOptions["models"][string] = {
    name: "scripted",
    async generate({ messages }) {
      shown.push(...messages.map(({ role, content }) => `${role}: ${content}`));
      return { text: "", calls: [{ name: "finish", args: { amount: 10 } }] };
    },
  };

  let rig: Rig;
  beforeAll(async () => {
    const tools = Object.values(agents).map((agent) => implement(agent, handlers(agent)));
    rig = await startRig({ agents: module("agents"), models: { default: model }, tools });
  });
  afterAll(() => rig.close());

  /** Starts a workflow with the very arguments that the last rollover during an approval wrote. */
  async function open({ release, executions }: (typeof stored)[number]) {
    const args = executions
      .map(({ history }) => historyFromJSON(history).events![0]!.workflowExecutionStartedEventAttributes!.input!)
      .map(({ payloads }) => payloads!.map((payload) => defaultPayloadConverter.fromPayload(payload)))
      .findLast((args) => JSON.stringify(args).includes('"status":"asking"'))!;
    const format = FORMATS[release];
    expect(args[1]).toMatchObject({ stateline: format, carry: { state: { snapshot: { format } } } });
    shown.length = called.length = 0;
    const { workflowId } = executions[0]!;
    await rig.temporal.workflow.start("desk", { workflowId, taskQueue: rig.taskQueue, args });
    return rig.client.get(workflowId);
  }

  const rollovers = stored.filter(({ scenario }) => scenario === "rollover");

  test.each(rollovers)(
    "from $release goes on with its approval, transcript, inbox and message ids",
    async (recording) => {
      const run = await open(recording);
      const { approvals, seq } = await run.settled();
      expect(approvals).toMatchObject([{ tool: "pay", subject: { amount: 10 } }]);
      await run.say("Please pay ten.", { id: "first" });
      await run.decide(approvals[0]!.id, { verdict: "approve", by: { id: "u1" } });
      expect(await run.result()).toBeNull();
      expect(called).toEqual(["pay 10"]);
      expect(shown.filter((line) => line.includes("Please pay ten."))).toHaveLength(1);
      expect((await traceOf(run, "ignored")).find((event) => event.seq > seq)?.reason).toContain("repeats the id");
    },
  );

  test.each(rollovers)("from $release still undoes its call on a cancel", async (recording) => {
    const run = await open(recording);
    await run.cancel();
    await expect(run.result()).rejects.toMatchObject({ outcome: "cancelled" });
    expect(called).toEqual(["free 10"]);
  });
});
