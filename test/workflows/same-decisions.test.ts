// A worker's mirror, in its own context, must decide exactly as the workflow does. Seeded walks; the model is scripted.
import { expect, it } from "vitest";
import { Mirror } from "../../src/activities/mirror.js";
import { definitionOf } from "../../src/machine/definition/definition.js";
import { step } from "../../src/machine/step.js";
import { decisionOf } from "../../src/machine/format/entry.js";
import { applyPatch } from "../../src/machine/format/patch.js";
import { Values } from "../../src/testing/explore/values.js";
import { Random } from "../../src/testing/explore/random.js";
import { loadDecider } from "../../src/worker/decider.js";
import { refund } from "../../examples/refund/agent.js";
import { trip } from "../../examples/trip/agent.js";
import { bundleOf } from "../support/bundles.js";

const wire = (value) => JSON.parse(JSON.stringify(value));
const SAID = ["Yes.", "No.", "Oslo to Rome tomorrow", "It is cracked \ud83d", "the first", "A person, please"];

it.each([
  ["refund", refund, { orderId: "1" }],
  ["trip", trip, {}],
] as const)("gives the same decisions and states for %s", async (name, agent, input) => {
  const { code } = await bundleOf({ agents: new URL(`../../examples/${name}/agent.ts`, import.meta.url) });
  const [mirror, machine] = [new Mirror(loadDecider(code)!), definitionOf(agent)];
  const [states, counts] = [new Set(), { compared: 0, refused: 0 }];

  for (let seed = 1; seed <= 60; seed++) {
    const random = new Random(seed);
    const values = new Values(random, {
      reason: ["cracked"],
      from: ["Oslo"],
      to: ["Rome"],
      day: ["tomorrow"],
      refunded: [false],
      daysSinceDelivery: [1],
    });
    const [runId, open] = [`${seed}`, new Map()];
    let [state, mark] = [undefined, undefined];

    const outcomeOf = ({ type, tool, confirm }) => {
      if (random.chance(0.05)) return type === "model" ? { failed: "Down." } : { attempts: 1, error: "No." };
      if (type === "tool") return { attempts: 1, result: values.valid(machine.contract.tools[tool].output, tool) };
      const { offer, tools } = state.transcript.brief;
      const chosen =
        offer.length > 0 &&
        random.chance(0.8) &&
        random.pick([...offer, ...offer.filter((it) => it !== "choose"), offer[0]]);
      const calls = confirm
        ? [{ name: "verdict", args: { answer: "yes" } }]
        : chosen
          ? [{ name: chosen, args: values.from(tools[chosen].parameters) }]
          : undefined;
      return {
        answer: { model: "scripted", text: calls ? "" : "Hm.", calls },
        usage: { modelCalls: 1, inputTokens: 1, outputTokens: 1 },
        attempts: 1,
        ms: 1,
      };
    };
    const nextEvent = () => {
      if (!state) return { type: "start", self: { id: runId, rootId: runId, agent: name, key: `key-${seed}` }, input };
      const [id, approval] = [[...open.keys()][0], Object.keys(state.snapshot.approvals)[0]];
      if (id && random.chance(0.85)) return { type: open.get(id).type, id, outcome: outcomeOf(open.get(id)) };
      const [kind, body] = random.pick([
        ["message", { text: random.pick(SAID) }],
        ["event", { name: "documents", payload: { text: "A crack." } }],
        ["decide", { approval, verdict: "approve", by: { id: "u1", roles: ["finance"] } }],
      ]);
      return { type: "input", name: kind, body, via: "signal" };
    };

    for (let move = 0; move < 60 && !state?.snapshot.ended; move++) {
      const event = wire(nextEvent());
      const made = open.delete(event.id) ? mirror.decide(runId, mark, event)?.decided : undefined;
      const timed = { ...event, now: made?.now ?? Date.now() + move };
      const decision = wire(step(machine, state, timed));
      if (made)
        expect(JSON.stringify(decisionOf(made.entry, state, timed)), `seed ${seed}, move ${move}`).toBe(
          JSON.stringify(decision),
        );
      else mirror.seed(runId, { from: mark, mark: `${move}`, patches: JSON.stringify([decision.patch ?? {}]) });
      [state, mark] = [applyPatch(state, decision.patch), made?.mark ?? `${move}`];
      if (!state.snapshot.ended) expect(JSON.stringify(mirror.stateAt(runId, mark))).toBe(JSON.stringify(state));
      for (const command of decision.commands ?? [])
        if (command.type === "model" || command.type === "tool") open.set(command.id, command);
      if (event.outcome) counts[made ? "compared" : "refused"]++;
      states.add(state.snapshot.state);
    }
  }
  expect(counts.compared).toBeGreaterThan(Math.max(200, counts.refused * 10));
  expect(states.size).toBeGreaterThan(3);
});
