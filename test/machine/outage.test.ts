// A provider that fails, on the virtual clock. The model is scripted.
import { simulate } from "stateline/testing";
import { implement, ModelError, type Model } from "stateline/worker";
import { describe, expect, test } from "vitest";
import { build } from "./build.js";

const [SECOND, HOUR] = [1000, 3_600_000];

/** It pays, and then asks a model that is down for `downMs`. */
function start(
  settings: object,
  { downMs = Infinity, attempts = undefined as number | undefined, retryAfterMs = 0 } = {},
) {
  const agent = build(
    {
      pay: { kind: "action", tool: "write", args: () => ({}), next: "think" },
      think: { kind: "model", prompt: "Think.", next: "end" },
      ...("onError" in settings && { sorry: { kind: "final", outcome: "failed" } }),
    },
    { policies: { write: { undo: { tool: "fire", args: () => ({}) } } }, ...settings },
  );
  const [tries, undone] = [[] as number[], [] as number[]];
  const model: Model = {
    name: "scripted",
    attempts,
    async generate() {
      if (tries.push(run.now.getTime()) && run.now.getTime() >= downMs) return { text: "Done." };
      throw new ModelError("transient", "503 Overloaded", { retryAfterMs });
    },
  };
  const tools = [implement(agent, { write: () => null, fire: () => undone.push(run.now.getTime()) })];
  const run = simulate(agent, { input: {}, models: { default: model }, tools, now: new Date(0) });
  return { run, tries, undone };
}

describe("by default", () => {
  test("a run waits in the open, goes on by itself, and reverses nothing", async () => {
    const { run, undone } = start({}, { downMs: 100 * SECOND });
    const { phase, blocked } = await run.settled();
    expect([phase, blocked]).toMatchObject(["blocked", { kind: "model", message: "scripted: 503 Overloaded" }]);
    expect(Date.parse(blocked!.retryAt)).toBeGreaterThan(run.now.getTime());
    await run.advance("2m");
    expect([(await run.status()).phase, undone]).toEqual(["completed", []]);
  });

  test("the state fails after a day, of which no try counts towards `maxSteps`", async () => {
    const { run, undone, tries } = start({ maxSteps: 5 });
    await run.advance("25h");
    expect((await run.status()).error).toMatchObject({ kind: "model", message: expect.stringContaining("503") });
    expect(Math.floor(undone[0]! / HOUR)).toBe(24);
    expect(tries.length).toBeLessThan(400);
    expect((await run.trace()).filter(({ type }) => type === "blocked")).toHaveLength(1);
  });

  test.each([
    ["routes the failure", { onError: "sorry" }, undefined, 8],
    ["has a model with `attempts`", {}, 3, 3],
  ])("a machine that %s does not wait", async (_what, settings, attempts, made) => {
    const { run, tries } = start(settings, { attempts });
    expect([(await run.settled()).phase, tries.length]).toEqual(["failed", made]);
  });
});

test("`outage` holds whatever the routes and the attempts are, and shows within seconds", async () => {
  const { run, undone } = start({ outage: "10m", onError: "sorry" }, { attempts: 6 });
  expect((await run.settled()).phase).toBe("blocked");
  expect(run.now.getTime()).toBeLessThan(5 * SECOND);
  await run.advance("1h");
  expect(Math.round(undone[0]! / 60_000)).toBe(10);
});

test("runs that failed together try again at different times", async () => {
  const blocks = await Promise.all(Array.from({ length: 20 }, async () => (await start({}).run.settled()).blocked));
  expect(new Set(blocks.map((blocked) => blocked!.retryAt)).size).toBeGreaterThan(15);
});

test.each([{}, { onError: "sorry" }])(
  "a long Retry-After is shown and kept, and `retry` cuts it short (%o)",
  async (settings) => {
    const { run, tries } = start(settings, { downMs: HOUR, retryAfterMs: 24 * HOUR });
    expect(Math.round(Date.parse((await run.settled()).blocked!.retryAt) / HOUR)).toBe(24);
    await run.advance("2h");
    expect(tries).toHaveLength(1);
    await run.retry();
    expect((await run.settled()).phase).toBe("completed");
  },
);

test("a cancel ends the wait", async () => {
  const { run, undone } = start({});
  await run.settled();
  await run.cancel();
  expect([(await run.settled()).phase, undone.length]).toEqual(["cancelled", 1]);
});
