import { expect, test } from "vitest";
import { KeptOutcomes } from "../../src/activities/kept.js";

test("two attempts at one call are kept apart, and a missing outcome is a miss for all", () => {
  const kept = new KeptOutcomes();
  const [first, second] = ["a", "b"].map((letter) => kept.keep({ result: letter.repeat(1000) }).kept!);
  expect(kept.take([second!])).toEqual({ [second!]: { result: "b".repeat(1000) } });
  expect(kept.take([first!, second!])).toBeUndefined();
  expect(kept.take([])).toEqual({});
});

test("a small outcome and a huge one are left as they are", () => {
  for (const result of ["a", "a".repeat(300_000)]) expect(new KeptOutcomes().keep({ result })).toEqual({ result });
});
