// Odd strings, depths and sizes through every edge. The run must stay readable, and a cancel must end it.
// The model is scripted. Every case runs in memory, and a sample on a real worker, which all of them share.
import fc from "fast-check";
import { RefusedError, type Run } from "stateline/client";
import { simulate } from "stateline/testing";
import { implement, ModelError, ToolError, type Model, type ModelReply } from "stateline/worker";
import { afterAll, expect, test } from "vitest";
import { startRig, traceOf } from "../support/rig.js";
import { sponge } from "./fixtures/sponge.js";

const SEED = 13;
const PIECES = [
  "\ud83d",
  "\udcb3",
  "💳",
  "\0",
  "\u202e",
  "\u001b[2J",
  '"',
  "\\",
  "`",
  "$",
  "__proto__",
  "constructor",
  "\n",
  "a",
  " ",
];
const short = fc.oneof(fc.string({ unit: fc.constantFrom(...PIECES) }), fc.string({ unit: "binary" }));
const size = fc.constantFrom(40, 3000, 260_000, 1_100_000, 2_200_000);
const text = fc.oneof(
  { arbitrary: short, weight: 12 },
  { arbitrary: fc.tuple(short, size).map(([start, length]) => start.padEnd(length, "x")), weight: 1 },
);
const nested = (depth: number, key: string | undefined) =>
  Array.from({ length: depth }).reduce((inner) => (key === undefined ? [inner] : { [key]: inner }), null);
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 2 },
    text,
    fc.constantFrom(null, 0, -0, 1e308, NaN, undefined, 5n, new Date(0), { $: ["e"] }, { $: { $: [] } }, [
      "order",
      0,
      [],
      {},
    ]),
    fc.tuple(fc.constantFrom(90, 97, 99, 101, 20_000), fc.option(short, { nil: undefined })).map((it) => nested(...it)),
    fc.array(tie("value"), { maxLength: 3 }),
    fc.dictionary(short, tie("value"), { maxKeys: 3 }),
  ),
}));

const thrown = fc.oneof(
  text.map((message) => new Error(message)),
  fc.tuple(text, short).map(([message, code]) => new ToolError(message, { code })),
  fc
    .tuple(fc.constantFrom("transient", "invalid", "setup", "overflow"), text)
    .map(([kind, message]) => new ModelError(kind, message)),
  value,
);
const orThrow = <T>(given: fc.Arbitrary<T>) =>
  fc.oneof({ arbitrary: fc.record({ given }), weight: 3 }, { arbitrary: fc.record({ thrown }), weight: 1 });
const call = fc.record({
  name: fc.oneof(fc.constantFrom("look", "pay"), fc.constant("look"), short),
  args: fc.oneof(fc.record({ value }), value),
});
const reply = fc.record({
  text,
  calls: fc.array(call, { maxLength: 2 }),
  opaque: fc.option(value, { freq: 1, nil: undefined }),
});
const cases = fc.record({
  input: fc.oneof(short, value),
  memo: fc.dictionary(fc.oneof(fc.constant("tenant"), short), short, { maxKeys: 1 }),
  replies: fc.array(orThrow(reply), { maxLength: 4, minLength: 1 }),
  results: fc.array(orThrow(value), { maxLength: 3 }),
  moves: fc.array(fc.record({ name: fc.oneof(fc.constantFrom("say", "loose", "strict"), short), text, value }), {
    maxLength: 4,
  }),
});
type Case = typeof cases extends fc.Arbitrary<infer T> ? T : never;

const playing = new Map<string, Pick<Case, "replies" | "results">>();
const halves: string[] = [];
function next<T>(outcomes: ({ given: T } | { thrown: unknown })[], fallback: T) {
  const outcome = outcomes.shift() ?? { given: fallback };
  if ("thrown" in outcome) throw outcome.thrown;
  return outcome.given;
}
const model: Model = {
  name: "scripted",
  attempts: 2,
  async generate({ run, ...sent }) {
    JSON.stringify(
      sent,
      (key, item) => (
        /\p{Surrogate}/u.test(typeof item === "string" ? `${key} ${item}` : key) && halves.push(run.id),
        item
      ),
    );
    return next<ModelReply>(playing.get(run.id)!.replies, { text: "Done." });
  },
};
const handler = (_args: unknown, { run }: { run: { id: string } }) => next(playing.get(run.id)!.results, null);
const setup = { models: { default: model }, tools: [implement(sponge, { look: handler, pay: handler })] };

function unlessRefused(error: unknown) {
  if (!(error instanceof RefusedError)) throw error;
}

async function play(it: Case, start: (options: { id: string; input: unknown; memo: Case["memo"] }) => Promise<Run>) {
  const id = crypto.randomUUID();
  playing.set(id, { replies: [...it.replies], results: [...it.results] });
  const run = await start({ id, input: it.input, memo: it.memo }).catch(unlessRefused);
  if (!run) return;
  for (const { name, text, value } of it.moves) {
    const { approvals, blocked } = await run.settled();
    const vote = { verdict: "approve", by: { id: text, roles: [text] }, comment: text, args: { value } } as const;
    if (approvals[0]) await run.decide(approvals[0].id, vote).catch(unlessRefused);
    if (blocked?.kind === "call")
      await run.resolve(blocked.call, name === "say" ? { error: text } : { result: value }).catch(unlessRefused);
    await (name === "say" ? run.say(text, { id: name + text }) : run.send(name as never, value as never)).catch(
      unlessRefused,
    );
  }

  await run.settled();
  await run.cancel();
  for (let status = await run.settled(); status.blocked?.kind === "call"; status = await run.settled())
    await run.resolve(status.blocked.call, { error: "It did not happen." });
  await expect(run.result()).rejects.toMatchObject({ name: "RunError", outcome: "cancelled" });
  expect((await traceOf(run)).at(-1)).toMatchObject({ type: "ended" });
  expect(halves).toEqual([]);
}

/** Shrinking would take minutes, and printing a case would overflow the stack. */
const check = (numRuns: number, start: Parameters<typeof play>[1]) =>
  fc.assert(
    fc.asyncProperty(cases, (it) => play(it, start)),
    {
      seed: Number(process.env.FUZZ_SEED ?? SEED),
      numRuns,
      endOnFailure: true,
      reporter({ failed, errorInstance, numRuns }) {
        if (failed) throw new Error(`Case ${numRuns} failed.`, { cause: errorInstance });
      },
    },
  );

test("no odd value wedges a run in memory", () =>
  check(400, async (options) => simulate(sponge, { ...options, ...setup })));

const rig = await startRig({ agents: new URL("./fixtures/sponge.ts", import.meta.url), ...setup });
afterAll(() => rig.close());

test("no odd value stops a worker or wedges a run on it", () =>
  check(40, (options) => rig.client.start(sponge, options)));
