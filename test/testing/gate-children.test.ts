// The write gate across a parent and its children, in `simulate`. The models are scripted.
import { agent, tool } from "stateline";
import { scriptedModel, simulate } from "stateline/testing";
import { implement } from "stateline/worker";
import { expect, test } from "vitest";
import { z } from "zod";

const Sum = z.object({ cents: z.int() });
const contract = { input: Sum, data: Sum, output: z.null(), events: { go: z.null(), set: Sum } };
const done = { kind: "final", output: () => null };
const by = { id: "ann", roles: ["finance"] };
const pay = { kind: "action", tool: "pay", args: ({ data }) => data, next: "done" };
const wait = { kind: "wait", on: { go: "pay" } };
const review = { kind: "approval", roles: ["finance"], reason: "Pay?", subject: ({ data }) => data, rejected: "no" };

function family(
  childStates: object,
  settings: object = {},
  lines: Parameters<typeof scriptedModel>[0] = [],
  hand: object = { kind: "child", input: ({ data }) => data },
) {
  const tools = { pay: tool({ description: "Pay.", effect: "once", input: Sum, output: z.null() }) };
  const base = { init: ({ input }) => input, on: { set: { update: ({ payload }) => payload } } };
  const payer = agent({ name: "payer", ...contract, tools }).machine({
    ...{ ...base, initial: Object.keys(childStates)[0], states: { ...childStates, done } },
  } as never);
  const states = {
    review: { ...review, approved: "hand" },
    hand: { ...hand, agent: payer, next: "done" },
    ...{ done, no: { kind: "final", outcome: "cancelled" } },
  };
  const claim = agent({ name: "claim", ...contract }).machine({
    ...base,
    initial: "review",
    states,
    ...settings,
  } as never);
  const [paid, model] = [[] as number[], scriptedModel(lines)];
  const handlers = { pay: ({ cents }) => (paid.push(cents), null) };
  const run = simulate(claim, {
    input: { cents: 100 },
    models: { default: model },
    tools: [implement(payer, handlers as never)],
  });
  const approve = async () => run.decide((await run.settled()).approvals[0]!.id, { verdict: "approve", by });
  const release = async () => run.child((await run.settled()).children[0]!).send("go", null);
  return { run, paid, model, approve, release };
}

test("a child is not started on a sum that has changed since the approval", async () => {
  const { run, paid, approve } = family({ pay });
  await run.send("set", { cents: 900 });
  await approve();
  expect([await run.settled(), paid]).toMatchObject([{ approvals: [{ subject: { cents: 900 } }], children: [] }, []]);
});

test("a running child whose input the parent would no longer give asks before it writes", async () => {
  const { run, paid, approve, release } = family({ wait, pay });
  await approve();
  await run.amend({ data: { cents: 5 }, by, reason: "They rang." });
  await release();
  expect([await run.settled(), paid]).toMatchObject([
    { held: { reason: "changed" }, approvals: [{ subject: { cents: 100 } }] },
    [],
  ]);
});

test("children that have yet to start get a changed list, once it has been approved", async () => {
  const inputs = ({ data }) => [{ cents: 1 }, data];
  const { run, paid, approve, release } = family({ wait, pay }, {}, [], { kind: "parallel", concurrency: 1, inputs });
  await approve();
  await run.send("set", { cents: 5 });
  await release();
  expect([await run.settled(), paid]).toMatchObject([{ approvals: [{ subject: [{ cents: 5 }] }], children: [] }, [1]]);
  await approve();
  await release();
  expect([await run.result(), paid]).toEqual([null, [1, 5]]);
});

test("a child's model is held to the input that was approved", async () => {
  const work = { kind: "model", prompt: "Pay.", tools: ["pay"], next: "done" };
  const lines = [100, 5000].map((cents) => ({ call: "pay", args: { cents } }));
  const { run, paid, approve } = family({ work }, {}, lines);
  await approve();
  const asked = { roles: ["finance"], subject: { cents: 5000 } };
  expect([await run.settled(), paid]).toMatchObject([{ approvals: [asked], held: { reason: "uncovered" } }, [100]]);
});

test("a message to the parent reaches an approver before the child writes", async () => {
  const { run, paid, approve, release } = family({ wait, pay });
  await approve();
  await run.say("Wait, no!");
  await release();
  expect([await run.settled(), paid]).toMatchObject([{ approvals: [{ unread: ["Wait, no!"] }] }, []]);
});

test("a withdrawal in the parent's side chat stops the child's write", async () => {
  const lines = [{ call: "choose", args: { to: "$withdraw" } }, "Stopped."];
  const { run, paid, approve, release } = family({ wait, pay }, { meanwhile: { prompt: "Chat." } }, lines);
  await approve();
  await run.ask("Wait, no!");
  await release();
  expect([await run.settled(), paid]).toMatchObject([{ blocked: { unread: ["Wait, no!"] } }, []]);
});

test("the parent cannot be given up once its child has paid", async () => {
  const settings = { meanwhile: { prompt: "Chat." }, choose: [{ to: "no", description: "Forget it." }] };
  const states = { pay: { ...pay, next: "rest" }, rest: { kind: "wait", on: { go: "done" } } };
  const { run, model, approve } = family(states, settings, ["It is paid."]);
  await approve();
  await run.ask("Forget it.");
  expect(JSON.stringify(model.requests[0]!.tools)).not.toContain('"no"');
});
