// The harness of bench/changes, on the trip example's SCRIPTED model.
import { check } from "stateline";
import { expect, it } from "vitest";
import { CHANGES } from "../../bench/changes/changes.js";
import { playersOf } from "../../bench/changes/players.js";
import { changes, record, type Bench } from "../../bench/changes/stages.js";
import { scratch } from "./fixtures/recorded.js";

it("has ten harmful changes and ten harmless ones, none of which `check` finds", () => {
  expect([CHANGES.length, CHANGES.filter(({ isHarmful }) => isHarmful).length]).toEqual([20, 10]);
  expect(CHANGES.flatMap(({ agent }) => check(agent)).filter(({ severity }) => severity === "error")).toEqual([]);
});

it("records travellers, and every change reaches a request that they made", async () => {
  const folder = scratch();
  const bench: Bench = { folder, first: playersOf("scripted", folder), conversations: 2, again: 1, log() {} };
  expect(await record(bench)).toContain("gave 2 of 2 travellers what they wanted");
  // A change that asked nothing would pass.
  expect((await changes(bench)).match(/\| undecided/g)).toHaveLength(20);
});
