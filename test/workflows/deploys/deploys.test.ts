// Each deploy stops the worker and starts another, with another version of the agents.
import { randomUUID } from "node:crypto";
import type { Agent } from "stateline";
import type { Run } from "stateline/client";
import { implement, type ToolContext } from "stateline/worker";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { cli } from "../../cli/cli.js";
import { startRig, statusWhere, traceOf, until, type Rig } from "../../support/rig.js";
import { scripts } from "../../support/scripts.js";
import * as v1 from "./fixtures/v1.js";
import * as v2 from "./fixtures/v2.js";
import * as v3 from "./fixtures/v3.js";

const VERSIONS = { v1, v2, v3 };
type Version = keyof typeof VERSIONS;
const agentsOf = (version: Version): Agent[] => Object.values(VERSIONS[version]);

const script = scripts();
const approve = { verdict: "approve", by: { id: "u1" } } as const;
const calls: { run: string; tool: string; args: unknown }[] = [];
const callsOf = ({ id }: Run) => calls.filter(({ run }) => run === id);
const toolsOf = (run: Run) => callsOf(run).map(({ tool }) => tool);

function setUp(version: Version) {
  const record = (tool: string) => (args: unknown, context: ToolContext) => {
    calls.push({ run: context.run.id, tool, args });
    return null;
  };
  const handlersOf = ({ contract }: Agent) => Object.keys(contract.tools ?? {}).map((tool) => [tool, record(tool)]);
  return {
    agents: new URL(`./fixtures/${version}.ts`, import.meta.url),
    models: { default: script.model },
    tools: agentsOf(version).map((agent) => implement(agent, Object.fromEntries(handlersOf(agent)))),
  };
}

let rig: Rig;
let deployed: Version | undefined;
async function deploy(version: Version) {
  if (version !== deployed) await rig.startWorker(setUp(version));
  deployed = version;
}

/** Each group has a task queue of its own, so that it sees only its own runs. */
function withNewQueue() {
  beforeAll(async () => {
    rig = await startRig({ ...setUp("v1"), idle: true });
    deployed = undefined;
  });
  afterAll(() => rig.close());
}

/** Starts a run on v1, and lets it come to rest. */
async function pause(agent: keyof typeof v1, input = {}, id = `${agent}-${randomUUID()}`) {
  await deploy("v1");
  const run = await rig.client.start(agent, { id, input });
  await run.settled();
  return run;
}

const approvalOf = async (run: Run) => (await run.settled()).approvals[0]!;
const blocked = (run: Run) => statusWhere(run, ({ blocked }) => blocked);

function stateline(...args: string[]) {
  return cli([...args, "--address", rig.address, "--namespace", rig.namespace, "--task-queue", rig.taskQueue]);
}

/** Each of these events, with the version that was the last to be named before it. */
async function versionsOf(run: Run, ...types: string[]) {
  let version = "";
  return (await traceOf(run)).flatMap((event) => {
    if (event.type === "version") version = event.version;
    return types.includes(event.type) ? `${version} ${event.type} ${event.state}` : [];
  });
}

describe("a deploy", () => {
  withNewQueue();

  test("with a renamed state, a changed guard and an added state lets a waiting run finish", async () => {
    const run = await pause("claim");
    await deploy("v2");
    await run.send("answer", 5);
    expect(await run.result()).toBe("large, basic");
    expect((await run.status()).path).toEqual(["open", "waiting", "audit", "large"]);
    expect(toolsOf(run)).toEqual(["open", "close"]);
    expect(await versionsOf(run, "entered")).toEqual([
      "v1 entered open",
      "v1 entered pending",
      "v2 entered audit",
      "v2 entered large",
    ]);
  });

  test("of a changed tool runs a pending call only with the arguments that were approved", async () => {
    const [same, widened, excessive] = [
      await pause("payout", { amount: 40 }),
      await pause("payout", { amount: 80 }),
      await pause("payout", { amount: 500 }),
    ];
    await deploy("v2");
    await same.decide((await approvalOf(same)).id, approve);
    expect(await same.result()).toBe("paid");
    expect(callsOf(same)).toMatchObject([{ args: { amount: 40 } }]);
    expect(await versionsOf(same, "approval", "vote", "call")).toEqual([
      "v1 approval pay",
      "v2 vote pay",
      "v2 call pay",
    ]);

    await deploy("v3");
    await widened.decide((await approvalOf(widened)).id, approve);
    const again = await approvalOf(widened);
    expect(again).toMatchObject({ subject: { amount: 80, currency: "EUR" }, votes: [] });
    expect(callsOf(widened)).toEqual([]);
    await widened.decide(again.id, approve);
    await widened.result();
    expect(callsOf(widened).map(({ args }) => args)).toEqual([again.subject]);

    await excessive.decide((await approvalOf(excessive)).id, approve);
    await expect(excessive.result()).rejects.toThrow(/no longer fit pay: args\.amount/);
    expect(callsOf(excessive)).toEqual([]);
  });

  test("after another, with no worker of the first version left, lets paused runs finish", async () => {
    const [asleep, woken, payout] = [await pause("claim"), await pause("claim"), await pause("payout", { amount: 7 })];
    await deploy("v2");
    await woken.retry();
    await deploy("v3");
    for (const run of [asleep, woken]) await run.send("answer", 1);
    expect([await asleep.result(), await woken.result()]).toEqual(["gold", "basic"]);
    expect((await traceOf(woken, "version")).map(({ version }) => version)).toEqual(["v1", "v2", "v3"]);

    await deploy("v2");
    await payout.decide((await approvalOf(payout)).id, approve);
    expect(await payout.result()).toBe("paid");
  });

  test("that loses a state or the data's shape blocks its runs, until `renamed` and `migrate` carry them over", async () => {
    const [survey, profile] = [await pause("survey"), await pause("profile")];
    await deploy("v2");
    for (const run of [survey, profile]) await run.send("answer", 1);
    expect((await blocked(survey)).blocked!.message).toMatch(/"ask" is gone.*`renamed`/);
    expect(await blocked(profile)).toMatchObject({
      data: { name: "first last" },
      blocked: { kind: "bug", message: expect.stringMatching(/data\.names.*`migrate`/) },
    });

    await deploy("v3");
    for (const run of [survey, profile]) await run.retry().catch((error) => expect(error.code).toBe("ended"));
    expect(await survey.result()).toBe("repaired");
    expect(await profile.result()).toEqual({ names: ["first", "last"] });
  });

  test("that loses a state does not stop a cancel, whether or not the run has noticed", async () => {
    const [noticed, asleep] = [await pause("survey"), await pause("survey")];
    await deploy("v2");
    await noticed.retry();
    await blocked(noticed);
    for (const run of [noticed, asleep]) {
      await run.cancel();
      await statusWhere(run, ({ phase }) => phase === "cancelled");
      expect(toolsOf(run)).toEqual(["open", "close"]);
    }
  });
});

describe("a bug in a machine function", () => {
  withNewQueue();

  test("in a guard shows its state and cause, lets the inbox fill, and loses nothing once it is fixed", async () => {
    const run = await pause("tally");
    await run.send("answer", 1);
    expect(await run.settled()).toMatchObject({
      phase: "blocked",
      state: "count",
      blocked: { kind: "bug", message: expect.stringMatching(/"count".*on\.answer\[0\]\.when.*rate table is missing/) },
    });
    await run.retry();
    for (const answer of [2, 3]) await run.send("answer", answer);
    expect(await run.settled()).toMatchObject({ phase: "blocked", data: { seen: [] } });
    expect(await traceOf(run, "blocked")).toHaveLength(1);

    await deploy("v2");
    await run.retry();
    expect(await run.status()).toMatchObject({ phase: "waiting_input", data: { seen: [1, 2, 3] } });
    expect(toolsOf(run)).toEqual(["open"]);
  });

  test("in a prompt blocks before any model call, and the run goes on by its own timer after the fix", async () => {
    const run = await pause("tally", {}, script.add("The rates are flat."));
    await run.say("Why?");
    expect(await blocked(run)).toMatchObject({
      state: "explain",
      blocked: { message: expect.stringMatching(/prompt/) },
    });
    expect(script.requestsOf(run.id)).toEqual([]);
    await deploy("v2");
    expect(await run.result()).toEqual([]);
    expect(script.requestsOf(run.id)).toMatchObject([{ system: expect.stringContaining("Explain the rates.") }]);
  });

  test("in a child shows on the root, and `stateline retry` there reaches it", async () => {
    const root = await pause("office");
    const child = rig.client.get((await root.status()).children[0]!);
    await child.send("answer", 1);
    expect((await blocked(root)).blocked).toMatchObject({ kind: "bug", run: child.id });

    // The child's own timer would mend it too, so its history is what shows that the retry came.
    expect(await stateline("retry", root.id)).toMatchObject({ code: 0 });
    await until(async () => {
      const { events } = await rig.temporal.workflow.getHandle(child.id).fetchHistory();
      const bodies = events!.flatMap((event) => event.workflowExecutionSignaledEventAttributes?.input?.payloads ?? []);
      return bodies.some(({ data }) => Buffer.from(data!).includes('"retry":true'));
    });
    await deploy("v2");
    await root.retry();
    await statusWhere(root, ({ phase }) => phase === "waiting_children");
    await child.send("answer", 0);
    expect(await root.result()).toBe("done");
  });

  test("does not stop a cancel, which takes `onCancel` and undoes the run's calls", async () => {
    const run = await pause("tally");
    await run.send("answer", 1);
    await blocked(run);
    await run.cancel();
    await expect(run.result()).rejects.toMatchObject({ outcome: "cancelled" });
    expect(await run.status()).toMatchObject({ state: "sorry", phase: "cancelled" });
    expect(toolsOf(run)).toEqual(["open", "close"]);
  });
});

describe("a live check", () => {
  withNewQueue();
  const runs: Record<string, Run> = {};

  /** The codes of each open run's problems, by its agent. */
  async function check(agents: Agent[]) {
    const found: Record<string, string[]> = {};
    for await (const { agent, problems } of rig.client.check(agents)) found[agent] = problems.map(({ code }) => code);
    return found;
  }

  beforeAll(async () => {
    for (const agent of ["claim", "survey", "profile", "office"] as const) runs[agent] = await pause(agent);
    runs.payout = await pause("payout", { amount: 80 });
    await until(async () => Object.keys(await check(agentsOf("v1"))).length === 6);
  });
  const fine = { claim: [], payout: [], survey: [], profile: [], office: [], tally: [] };

  test("passes a changed description, and flags a lost state and data that no longer fits", async () => {
    expect(await check(agentsOf("v1"))).toEqual(fine);
    expect(await check(agentsOf("v2"))).toEqual({ ...fine, survey: ["state-gone"], profile: ["data-misfit"] });
  });

  test("passes `renamed` and `migrate`, flags a changed pending call, and changes no run", async () => {
    expect(await check(agentsOf("v3"))).toEqual({ ...fine, survey: ["state-restarts"], payout: ["call-changed"] });
    expect(await runs.profile!.status()).toMatchObject({ state: "ask", data: { name: "first last" } });
  });

  test("flags the runs of an agent that is gone, children too", async () => {
    const gone = ["agent-gone"];
    expect(await check([v1.claim, v1.payout, v1.survey, v1.profile])).toEqual({ ...fine, office: gone, tally: gone });
  });

  test("by `stateline check --live` names each stranded run with its repair, and exits non-zero only then", async () => {
    const bad = await stateline("check", "test/workflows/deploys/fixtures/v2.ts", "--live");
    expect(bad.code).toBe(1);
    expect(bad.stdout).toMatch(new RegExp(`${runs.survey!.id}.*\n.*state-gone.*\`renamed\``));
    expect(bad.stdout).toMatch(new RegExp(`${runs.profile!.id}.*\n.*data-misfit.*\`migrate\``));
    expect(bad.stdout).toContain("6 open runs checked, 2 would be stranded.");

    await rig.temporal.workflow.getHandle(runs.payout!.id).terminate();
    const good = await stateline("check", "test/workflows/deploys/fixtures/v3.ts", "--live");
    expect(good).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("5 open runs checked, 0 would be stranded."),
    });
  });
});
