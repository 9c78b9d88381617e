// The quick share of `npm run judge`, with `step`'s input frozen.
import { expect, it } from "vitest";
import { describeOrder, playOrders } from "./orders.js";

it("breaks no rule of the gate in seeded orders over generated machines, and most of them pay", () => {
  const { orders, paid, rules } = playOrders(0, 2000, { isFrozen: true });
  expect(
    Object.values(rules)
      .map(({ seed }) => describeOrder(seed))
      .join("\n\n"),
  ).toBe("");
  expect(paid / orders).toBeGreaterThan(0.75);
});
