// A fork past several approval states, on the pure `step`.
import { agent } from "stateline";
import { expect, test } from "vitest";
import { z } from "zod";
import { definitionOf } from "../../src/machine/definition/definition.js";
import { statusOf } from "../../src/machine/engine/status.js";
import { step } from "../../src/machine/engine/step.js";
import type { RunEvent } from "../../src/machine/format/events.js";
import { applyPatch } from "../../src/machine/format/patch.js";
import type { RunState } from "../../src/machine/format/snapshot.js";

const machine = definitionOf(
  agent({
    name: "twice",
    input: z.object({}),
    data: z.object({ draft: z.object({ text: z.string() }).optional() }),
    output: z.object({}),
  }).machine({
    init: () => ({ draft: { text: "Hello" } }),
    initial: "user",
    states: {
      user: {
        kind: "approval",
        askUser: true,
        reason: "Send it?",
        subject: () => 1,
        approved: "legal",
        rejected: "no",
      },
      legal: {
        kind: "approval",
        requires: ["draft"],
        reason: "Check it.",
        subject: ({ data }) => data.draft.text,
        timeout: { after: "1h", to: "no" },
        approved: { to: "write", update: () => ({ draft: undefined }) },
        rejected: "no",
      },
      write: { kind: "model", prompt: "Write.", next: "yes" },
      yes: { kind: "final", output: () => ({}) },
      no: { kind: "final", outcome: "cancelled" },
    },
  }),
);

function runOf(id: string, from?: RunState) {
  let [state, now] = [undefined as RunState | undefined, 0];
  const tell = (happening: RunEvent) => {
    state = applyPatch(state, step(machine, state, { ...happening, now: ++now }).patch);
    return statusOf(state.snapshot);
  };
  const self = { id, agent: "twice", key: id, rootId: id };
  tell(from ? { type: "fork", self, from } : { type: "start", self, input: {} });
  return {
    tell,
    state: () => state!,
    consent() {
      tell({ type: "input", name: "message", body: { text: "Yes." }, via: "signal" });
      const usage = { modelCalls: 1, inputTokens: 1, outputTokens: 1 };
      const outcome = { answer: { model: "scripted", text: "yes" }, usage, attempts: 1, ms: 1 };
      return tell({ type: "model", id: state!.snapshot.visit.asking!.id, outcome });
    },
    approve() {
      const body = { approval: Object.keys(state!.snapshot.approvals)[0], verdict: "approve", by: { id: "u7" } };
      return tell({ type: "input", name: "decide", body, via: "signal" });
    },
  };
}

function pastBoth() {
  const original = runOf("original");
  original.consent();
  expect(original.approve()).toMatchObject({ state: "write", phase: "thinking" });
  return runOf("fork", original.state());
}

test("each is asked in turn, also where the data that it showed has been cleared", () => {
  const fork = pastBoth();
  expect(statusOf(fork.state().snapshot).approvals).toMatchObject([{ askUser: true, reason: "Send it?" }]);
  expect(fork.consent().approvals).toMatchObject([{ reason: expect.stringContaining('"legal", so it asks again') }]);
  expect(fork.approve()).toMatchObject({ state: "write", phase: "thinking", approvals: [] });
  expect(fork.state().snapshot.passed).toEqual(["user", "legal"]);
});

test("one that expires takes its state's time-out edge", () => {
  const fork = pastBoth();
  fork.consent();
  expect(fork.tell({ type: "wake", at: 7_200_000 })).toMatchObject({ state: "no", phase: "cancelled" });
});

test("a fork at a question puts it to the user once", () => {
  const fork = runOf("fork", runOf("original").state());
  expect(fork.state().transcript.shared.messages).toEqual([{ role: "assistant", text: "Send it?" }]);
});
