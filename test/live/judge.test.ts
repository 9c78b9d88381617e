import { expect, test } from "vitest";
import { refund } from "./agents.js";
import { faultsOf } from "./judge.js";

const vote = (roles: string[]) => ({ type: "vote", vote: { verdict: "approve", by: { id: "u", roles } } });
const pay = { type: "call", tool: "pay" };
const judge = (trace: object[], payments: number) => faultsOf(refund, trace as never, payments);

test("the live run's judge finds an undeclared edge, and a payment without an approval of its own", () => {
  expect(
    judge([vote(["finance"]), { type: "entered", from: "signOff", via: "approved", state: "pay" }, pay], 1),
  ).toEqual([]);
  expect(judge([{ type: "entered", from: "receive", via: "next", state: "pay" }], 0)).toEqual([
    "took the undeclared edge receive -next-> pay",
  ]);
  expect(judge([vote(["sales"]), pay], 1)).toEqual(["paid 1 times with 0 approvals"]);
  expect(judge([vote(["finance"]), pay, pay], 2)).toEqual(["paid 2 times with 1 approvals"]);
});
