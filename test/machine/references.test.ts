import { expect, test } from "vitest";
import { pack, unpack } from "../../src/machine/format/references.js";
import { bytes } from "../../src/util/json.js";

const rows = () => Array.from({ length: 5000 }, (_item, id) => ({ id, $: ["d"] }));

test.each([
  ["text", () => "x".repeat(100_000)],
  ["many small rows", rows],
  ["fields named like a reference", () => ({ $: { $: rows() }, other: 1 })],
])("a journal entry holds a repeated value once: %s", (_name, make) => {
  const entry = { patch: { $: { output: [make()] } }, commands: [{ output: make() }, { ended: { output: make() } }] };
  const packed = JSON.parse(JSON.stringify(pack(entry, {}, [])));
  expect(bytes(packed)).toBeLessThan(bytes(pack(make(), {}, [])) + 300);
  expect(unpack(packed, {})).toEqual(entry);
});
