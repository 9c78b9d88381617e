// What a fork may write, on the pure `step`.
import { expect, test } from "vitest";
import { build } from "./build.js";
import { Driver } from "./driver.js";

const sign = { kind: "approval", reason: "Pay?", subject: () => 1, approved: "pay", rejected: "no" };
const pay = { kind: "action", tool: "write", args: () => ({ n: 1 }), next: "end" };
const no = { kind: "final", outcome: "cancelled" };
const decide = (run: Driver, verdict = "approve", id = "u1") =>
  run.input("decide", { approval: run.status.approvals[0]!.id, verdict, by: { id, roles: ["legal"] } });

function forkOf({ agent, state }: Driver, repeats: string[] = []) {
  const self = { id: "fork", rootId: "fork", agent: agent.contract.name, key: "9876543210" };
  return new Driver(agent, {}, { type: "fork", self, from: state, repeats });
}

test("each approval that it has inherited is asked for again before its write", () => {
  const states = { user: { ...sign, askUser: true, approved: "legal" }, legal: { ...sign, roles: ["legal"] }, pay, no };
  const original = new Driver(build(states));
  decide(original, "approve", "user");
  decide(original);
  const fork = forkOf(original);
  expect(fork.status.approvals).toMatchObject([{ state: "user", askUser: true, subject: { n: 1 } }]);
  decide(fork, "approve", "user");
  expect([fork.status.approvals, fork.ran]).toMatchObject([[{ state: "legal", roles: ["legal"] }], []]);
  decide(fork);
  expect(fork.ran).toEqual([["write", { n: 1 }]]);
});

test("one that expires takes its state's time-out edge", () => {
  const original = new Driver(build({ sign: { ...sign, timeout: { after: "1h", to: "no" } }, pay, no }));
  decide(original);
  expect(forkOf(original).wake().status).toMatchObject({ state: "no", phase: "cancelled" });
});

test("a write of the original is repeated only once a person has been told, though the machine asks nobody", () => {
  const original = new Driver(build({ pay }));
  expect(forkOf(original).ran).toHaveLength(1);
  const fork = forkOf(original, ["write"]);
  expect([fork.status.held?.reason, fork.ran]).toEqual(["repeat", []]);
  expect(fork.status.approvals[0]!.reason).toContain("already called write");
  decide(fork);
  expect(fork.ran).toHaveLength(1);
});

test("the user's own yes is not enough for that", () => {
  const fork = forkOf(new Driver(build({ sign: { ...sign, askUser: true }, pay, no })), ["write"]);
  decide(fork, "approve", "user");
  expect([fork.status.approvals, fork.ran]).toMatchObject([[{ askUser: false }], []]);
});

test("a fork at a question puts it to the user once", () => {
  const fork = forkOf(new Driver(build({ sign: { ...sign, askUser: true }, pay, no })));
  expect(fork.state.transcript.shared.messages).toEqual([{ role: "assistant", text: "Pay?" }]);
});
