import { afterAll, describe, expect, test } from "vitest";
import { gate, statusWhere, traceOf } from "../support/rig.js";
import { call } from "../support/scripts.js";
import { clerk, collector } from "./fixtures/office.js";
import { approve, firstApproval, openOffice, refusedSignals, reject, verdictOn } from "./office.js";

const office = await openOffice({ idle: true });
const { client, script, holds, signal, update } = office;

// Before any worker has run.
const early = await client.start(collector, { input: {} });
await signal(early, "message", { text: "m1", id: "1" });
await signal(early, "event", { name: "item", payload: "e1", id: "2" });
await signal(early, "message", { text: "m1 again", id: "1" });
const working = gate();
afterAll(() => (working.open(), office.close()));
holds.set(early.id, working.opened);
await office.startWorker();

async function waiting() {
  // On a starved machine a long history takes more than Temporal's default of ten seconds to replay.
  const run = await client.start(collector, { input: {}, temporal: { workflowTaskTimeout: "2m" } });
  const { id } = await firstApproval(run);
  return { run, id, release: () => release(run) };
}

/** Each message gives the approval a new id. */
async function release(run: Pick<typeof early, "settled" | "decide">) {
  await run.decide((await run.settled()).approvals[0]!.id, approve("f1"));
}

describe.concurrent("the inbox", () => {
  test("keeps what comes early, during a call and during an approval, in order and once", async () => {
    const run = early;
    await statusWhere(run, ({ phase }) => phase === "calling_tool");
    await run.say("m2", { id: "3" });
    await run.send("item", "e1 again", { id: "2" });
    await run.send("unheeded", null);
    await signal(run, "event", { name: "item", payload: "e2" });
    working.open();
    await firstApproval(run);
    await run.say("m3");
    await run.say("m3");
    await signal(run, "message", { text: "m2 again", id: "3" });
    await release(run);
    await run.settled();
    await run.say("m1 once more", { id: "1" });
    await run.send("stop", null);

    expect(await run.result()).toEqual(["m1", "e1", "m2", "e2", "m3", "m3"]);
    expect((await traceOf(run, "ignored")).map(({ reason }) => reason)).toEqual([
      ...["1", "2", "3", "1"].map((repeated) => expect.stringContaining(`repeats the id "${repeated}"`)),
      'The event "unheeded" was still in the inbox when the run ended.',
    ]);
  });

  test("gives a chat what came during a call after that call's result", async () => {
    const [id, slow] = [script.add(call("slow", { amount: 1 }), "Noted."), gate()];
    holds.set(id, slow.opened);
    const run = await client.start(clerk, { id, input: {} });
    await statusWhere(run, ({ phase }) => phase === "calling_tool");
    for (const text of ["one", "two"]) await run.say(text);
    slow.open();
    await run.settled();
    expect(
      script
        .requestsOf(id)[1]!
        .messages.slice(-3)
        .map(({ content }) => content),
    ).toEqual(["done", "one", "two"]);
  });

  test("refuses what is malformed, unknown or over 1 MB, as an update and as a signal", async () => {
    const { run } = await waiting();
    const cases: [string, unknown, string][] = [
      ["message", "Hello", "invalid"],
      ["message", { text: " " }, "invalid"],
      ["message", { text: "x".repeat(1_000_000) }, "invalid"],
      ["message", { text: "é".repeat(500_000) }, "invalid"],
      ["event", { name: "item", payload: 1 }, "invalid"],
      ["event", { name: "message", payload: "Hello" }, "unknown"],
      ["event", { name: "constructor" }, "unknown"],
    ];
    for (const [name, body, code] of cases) {
      expect(await update(run, name, body)).toBe(code);
      await signal(run, name, body);
    }
    await expect(run.say("x".repeat(5_000_000))).rejects.toThrow(/The message is 5.* MB, and the limit is 1.* MB/);
    await run.settled();
    expect(await refusedSignals(run)).toEqual(cases.map(([, , code]) => code));
  });

  test("refuses more than 4 MB, and has room again once some is taken", async () => {
    const { run, release } = await waiting();
    const large = (letter: string) => run.say(letter.repeat(900_000), { id: letter });
    for (const letter of "abcd") await large(letter);
    expect(await verdictOn(large("e"))).toBe("full");
    await release();
    await run.settled();
    await large("e");
    await run.send("stop", null);
    expect((await run.result()).map((text) => text[0])).toEqual([..."abcde"]);
  });

  test(
    "refuses the event after the thousandth, and still takes a repeat, a message and a decision",
    { timeout: 400_000 },
    async () => {
      const { run, id: approval } = await waiting();
      for (let from = 0; from < 999; from += 37) {
        const ids = Array.from({ length: 37 }, (_item, index) => String(from + index));
        await Promise.all(ids.map((id) => signal(run, "event", { name: "item", payload: id, id })));
        await run.settled();
      }
      await run.send("item", "The last that fits.");
      expect(await verdictOn(run.send("item", "One too many."))).toBe("full");
      expect(await verdictOn(run.say("Events leave room for me."))).toBe("accepted");
      expect(await verdictOn(run.send("item", "0", { id: "0" }))).toBe("accepted");
      await signal(run, "event", { name: "item", payload: "One too many." });
      await run.settled();
      expect(await refusedSignals(run)).toEqual(["full"]);
      await run.decide(approval, reject("f1"));
      await run.result();
    },
  );
});
