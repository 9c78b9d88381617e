// Seeded machines under seeded inputs, in memory and on Temporal. The model is scripted.
import type { Run } from "stateline/client";
import { simulate } from "stateline/testing";
import { implement, ToolError, type Model } from "stateline/worker";
import { afterAll, expect, test } from "vitest";
import { hasEnded } from "../../src/machine/view/phase.js";
import { random } from "../support/random.js";
import { startRig, statusWhere, traceOf } from "../support/rig.js";
import { blur } from "./blur.js";
import * as agents from "./fixtures/generated.js";

const MAX_INPUTS = 8;

/** The argument decides: a call succeeds, fails at its first attempt, or is refused. */
function handler({ n }, { attempt }) {
  if (n % 3 === 2) throw new ToolError("Refused.");
  if (n % 3 === 1 && attempt === 1) throw new Error("Down.");
  return n;
}

const model: Model = {
  name: "scripted",
  async generate({ tools, messages: all }) {
    // The seeds reach the same places, whichever notes the run adds.
    const messages = [...all.filter((message) => !("note" in message)), { role: "user" }];
    const tool = tools[messages.length % (tools.length + 1)];
    const calls =
      tool && !messages.slice(-3).some(({ role }) => role === "tool")
        ? [{ name: tool.name, args: { n: messages.length % 5 } }]
        : [];
    return { text: calls.length > 0 ? "" : "Done.", calls, usage: { inputTokens: messages.length, outputTokens: 1 } };
  },
};

const handlers = { read: handler, write: handler, fire: handler };
const setup = { models: { default: model }, tools: Object.values(agents).map((agent) => implement(agent, handlers)) };
const rig = await startRig({ agents: new URL("./fixtures/generated.ts", import.meta.url), ...setup });
afterAll(() => rig.close());

/** A cancel takes a moment to reach the children. Only a write in doubt keeps the run from ending. */
const hasHeardCancel = (status) => hasEnded(status) || (status.cancelling && status.blocked);

/** Gives the run what it waits for, and cancels it if it goes on for long. Returns all that can be seen of it. */
async function play(run: Run, get: (id: string) => Run, seed: number) {
  const r = random(seed);
  const statuses = [await run.settled()];
  const cancelAt = r.chance(0.3) ? 1 + r.int(2) : MAX_INPUTS;
  for (let inputs = 0; !hasEnded(statuses.at(-1)); inputs++) {
    const { approvals, blocked } = statuses.at(-1)!;
    if (inputs > 3 * MAX_INPUTS) throw new Error(`The run does not end: ${JSON.stringify(statuses.at(-1))}`);
    if (inputs === cancelAt) await run.cancel().then(() => statusWhere(run, hasHeardCancel));
    else if (blocked) await run.resolve(blocked.call, r.pick([{ result: 1 }, { error: "No." }]));
    else if (approvals[0])
      await run.decide(approvals[0].id, { verdict: r.chance(0.7) ? "approve" : "reject", by: { id: "u1" } });
    else await (r.chance(0.5) ? run.say("Go on.") : run.send("pong", null));
    statuses.push(await run.settled());
  }
  const tracesOf = async (each: Run) => {
    const trace = await traceOf(each);
    const children = trace.filter((event) => event.type === "child" && !event.outcome);
    return [trace, ...(await Promise.all(children.map((event) => tracesOf(get(event.run))))).flat()];
  };
  return blur({ statuses, traces: await tracesOf(run) });
}

test("generated machines give the same statuses and traces in memory as on Temporal", async () => {
  const roots = Array.from({ length: 10 }, (_item, index) => agents[`root${index}`]);
  const played = await Promise.all(
    roots.map(async (agent, seed) => {
      const start = { id: `generated-${crypto.randomUUID()}`, input: {} };
      const simulation = simulate(agent, { ...setup, ...start });
      const inMemory = await play(simulation, simulation.child, seed);
      expect(await play(await rig.client.start(agent, start), (id) => rig.client.get(id), seed)).toEqual(inMemory);
      return inMemory;
    }),
  );

  // The seeds must keep reaching what the two hosts could do differently.
  const events = played.flatMap(({ traces }) => traces.flat());
  expect(events.map(({ type }) => type)).toEqual(
    expect.arrayContaining(["child", "vote", "model", "blocked", "error"]),
  );
  expect(events.some(({ attempts }) => attempts > 1)).toBe(true);
  expect(events.some(({ undoes }) => undoes)).toBe(true);
  expect(new Set(played.map(({ statuses }) => statuses.at(-1).phase)).size).toBe(3);
});
