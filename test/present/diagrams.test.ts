import { expect, test } from "vitest";
import { examples, readmeOf } from "./diagrams.js";

test.each(examples)("the README of %s has a current diagram", async (example) => {
  const { actual, wanted } = await readmeOf(example);
  expect(actual).toContain("<!-- diagram -->\n");
  expect(actual, "Run: npx tsx test/present/diagrams.ts").toBe(wanted);
});
