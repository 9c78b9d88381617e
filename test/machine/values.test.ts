import { expect, test } from "vitest";
import { applyPatch, diff } from "../../src/machine/format/patch.js";
import { pack, unpack } from "../../src/machine/format/references.js";
import type { Message } from "../../src/machine/format/transcript.js";
import { afterCompaction, compact, sizeOf, squeeze } from "../../src/machine/prompt/compaction.js";
import { wordingOf } from "../../src/machine/prompt/sentences.js";
import { bytes, deepFreeze } from "../../src/util/json.js";
import { random, type Random } from "../support/random.js";

const viaJson = (value: unknown) => (value === undefined ? undefined : JSON.parse(JSON.stringify(value)));
const KEYS = ["a", "b", "id", "$", "0", "__proto__", "constructor", "length"];

function json(r: Random, depth = 3): unknown {
  if (depth === 0 || r.chance(0.3)) return r.pick([0, 1, null, true, "", "é😀\ud800", "long ".repeat(30)]);
  return r.chance(0.5)
    ? r.list(6, () => json(r, depth - 1))
    : Object.fromEntries(r.some(KEYS).map((key) => [key, json(r, depth - 1)]));
}

function mutate(r: Random, value: unknown): unknown {
  if (typeof value !== "object" || value === null || r.chance(0.1)) return r.chance(0.7) ? value : json(r, 2);
  if (!Array.isArray(value))
    return Object.fromEntries(
      Object.entries(r.chance(0.2) ? { [r.pick(KEYS)]: 0, ...value } : value)
        .sort(() => (r.chance(0.1) ? -1 : 1))
        .filter(() => r.chance(0.9))
        .map(([key, item]) => [key, mutate(r, item)]),
    );
  if (r.chance(0.4)) return value.map((item) => mutate(r, item));
  return [...value.toSpliced(r.int(2) * r.int(4), r.int(3)), ...r.list(2, () => json(r, 1))];
}

test("a patch, a reference and a size each say what JSON would", () => {
  for (let seed = 0; seed < 2000; seed++) {
    const r = random(seed);
    const before = deepFreeze(json(r));
    const after = mutate(r, before);
    const expected = JSON.stringify(after);
    expect(JSON.stringify(applyPatch(before, viaJson(diff(before, after)))), `seed ${seed}`).toBe(expected);
    expect(diff(after, viaJson(after)), `seed ${seed}`).toBeUndefined();
    const unpacked = unpack(viaJson(pack(after, { before }, [["before"]])), { before });
    expect(JSON.stringify(unpacked), `seed ${seed}`).toBe(expected);
    expect(bytes(after)).toBe(Buffer.byteLength(expected));
  }
});

test("a patch to a long list holds only what changed", () => {
  const list = Array.from({ length: 1000 }, (_item, n) => ({ n }));
  for (const after of [
    [...list, { n: -1 }],
    [...list.slice(3), { n: -1 }],
    list.toSpliced(500, 1),
    list.with(500, { n: -1 }),
  ]) {
    expect(bytes(diff(list, after))).toBeLessThan(40);
  }
});

test("a patch that puts a field first in a large record names only that field", () => {
  const record = Object.fromEntries(Array.from({ length: 1000 }, (_item, n) => [`k${n}`, n]));
  expect(diff(record, { first: 1, ...record })).toEqual(["order", 0, ["first"], { first: [1] }]);
});

test("compacting at every possible cut keeps calls and their results together", () => {
  const r = random(1);
  const messages = Array.from({ length: 12 }, (_item, turn): Message[] => {
    const calls = r.list(4, (index) => ({ id: `c${turn}.${index}`, name: "read", args: { turn } }));
    return [
      ...(turn % 3 === 0 ? [{ role: "user" as const, text: `Task ${turn}` }] : []),
      { role: "assistant", text: "", calls },
      ...calls.map(({ id }): Message => ({ role: "tool", call: id, name: "read", result: "x".repeat(r.int(400)) })),
    ];
  }).flat();
  const cuts = new Set<number>();
  for (let size = 0; size < 2 * sizeOf({ messages }); size += 7) {
    const compacted = compact({ messages }, size, wordingOf());
    const kept = squeeze(afterCompaction({ messages }, compacted), size, wordingOf());
    const asked = kept.messages.flatMap((message) =>
      message.role === "assistant" ? message.calls!.map(({ id }) => id) : [],
    );
    expect(kept.messages.flatMap((message) => (message.role === "tool" ? [message.call] : []))).toEqual(asked);
    if (size > 2000) expect(sizeOf(kept)).toBeLessThanOrEqual(size);
    if (size > 200 && compacted) expect(compacted.summary).toContain("Task 0");
    cuts.add(compacted?.drop ?? 0);
  }
  expect(cuts.size).toBe(messages.filter(({ role }) => role !== "tool").length);
});
