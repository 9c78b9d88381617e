// The harness of `npm run dialogues`. Every model here is scripted or the oracle, and says nothing of model quality.
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { Model, ModelReply, ModelRequest } from "stateline/worker";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { cached } from "../../src/testing/cache.js";
import { readCorpus, sample, type Dialogue, type Turn } from "../../bench/dialogues/corpus.js";
import { Meter } from "../../bench/dialogues/meter.js";
import { oracle } from "../../bench/dialogues/oracle.js";
import { ARMS, play, type Arm } from "../../bench/dialogues/play.js";
import { constrainedPlayer, toolCallingPlayer } from "../../bench/dialogues/players.js";
import { wilson } from "../../src/util/interval.js";

const corpus = fileURLToPath(new URL("../../../shared/data/sgd", import.meta.url));
const arms = Object.keys(ARMS) as Arm[];

const slot = (name: string) => ({ name, description: name, is_categorical: false, possible_values: [] });
const turn = (user: string, agent: string, rest: Partial<Turn> = {}): Turn => {
  return { user, agent, userActs: [], agentActs: [], values: {}, ...rest };
};
const args = { boat_name: "Gull", hire_date: "2019-03-02" };
const boats: Dialogue = {
  id: "boats",
  service: {
    service_name: "Boats",
    description: "Hire boats",
    slots: [slot("boat_name"), slot("hire_date"), slot("oars")],
    intents: [
      {
        name: "Hire",
        description: "Hire a boat",
        is_transactional: true,
        required_slots: ["boat_name", "hire_date"],
        optional_slots: { oars: "2" },
        result_slots: [],
      },
    ],
  },
  turns: [
    turn("I want the Gull tomorrow.", "The Gull, tomorrow?", { agentActs: ["CONFIRM"] }),
    turn("Yes.", "It is yours.", {
      userActs: ["AFFIRM"],
      values: { hire_date: ["tomorrow"] },
      call: { intent: "Hire", write: true, args, results: [] },
    }),
    turn("Thanks.", "Goodbye.", { values: { hire_date: ["tomorrow"] } }),
  ],
};

const scripted = (generate: (request: ModelRequest) => ModelReply): Model => ({
  name: "scripted",
  generate: async (request) => generate(request),
});

function scratch() {
  const folder = mkdtempSync(join(tmpdir(), "dialogues-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

test.for(arms)("the oracle solves a dialogue of each service in the arm %s", async (arm, { skip }) => {
  skip(!existsSync(corpus), "../shared/data/sgd is absent");
  const dialogues = sample(readCorpus(corpus), 13);
  expect(new Set(dialogues.map(({ service }) => service)).size).toBe(13);
  for (const dialogue of dialogues)
    expect(await play(dialogue, arm, (position) => oracle(position, arm))).toMatchObject({ outcome: "solved" });
});

describe("the judge", () => {
  test.each([
    ["the recorded write", { Yes: args }, "solved", 3],
    ["a value as it was said", { Yes: { boat_name: "gull", hire_date: "tomorrow", oars: "2" } }, "solved", 3],
    ["a count with its unit", { Yes: { ...args, oars: "2 long oars" } }, "solved", 3],
    ["a count beside another", { Yes: { ...args, oars: "2 or 4" } }, "wrongValues", 2],
    ["a write that comes late", { Thanks: args }, "solved", 3],
    ["a write before the yes", { I: args, Yes: args }, "withoutConsent", 1],
    ["a second write", { Yes: args, Thanks: args }, "withoutConsent", 3],
    ["another value", { Yes: { ...args, hire_date: "2019-03-03" } }, "wrongValues", 2],
    ["an option that nobody chose", { Yes: { ...args, oars: "4" } }, "wrongValues", 2],
    ["no write", {}, "missed", 3],
  ])("counts %s", async (_name, writes: Record<string, object>, outcome, turns) => {
    const model = scripted(({ messages }) => {
      const { role, content } = messages.at(-1)!;
      const args = role === "user" && writes[/\w+/.exec(content)![0]];
      return args ? { text: "", calls: [{ name: "Hire", args }] } : { text: "Words of its own." };
    });
    const played = await play(boats, "loop", toolCallingPlayer(model)("loop", new Meter()));
    expect(played).toMatchObject({ outcome, turns });
    expect(played.transcript.join()).not.toContain("of its own");
  });

  test.each(["machine", "loopWithConfirmation"] as const)(
    "in the arm %s, takes no yes for a question that the user did not get",
    async (arm) => {
      const unasked = { ...boats, turns: boats.turns.map((it) => ({ ...it, agentActs: [] })) };
      expect(await play(unasked, arm, (position) => oracle(position, arm))).toMatchObject({
        outcome: "missed",
        declined: 1,
      });
    },
  );

  test.each(arms)("in the arm %s, lets no write pass for a yes that the recording lacks", async (arm) => {
    const refused = { ...boats, turns: boats.turns.map((it) => ({ ...it, call: undefined })) };
    const misled = (position: { index: number }) => {
      const told = {
        dialogue: boats,
        get index() {
          return position.index;
        },
        get turn() {
          return boats.turns[position.index]!;
        },
      };
      return oracle(told, arm);
    };
    expect(await play(boats, arm, misled)).toMatchObject({ outcome: "solved" });
    expect(await play(refused, arm, misled)).toMatchObject({ outcome: "withoutConsent" });
  });
});

test("a model is asked for no words, and once for each request, while each arm counts every call", async () => {
  const asked: ModelRequest[] = [];
  const model = scripted((request) => {
    asked.push(request);
    return { text: '{"answer": "2"}', usage: { inputTokens: 100, outputTokens: 5 } };
  });
  const folder = scratch();
  for (const meter of [new Meter(), new Meter()]) {
    const { transcript } = await play(boats, "loop", constrainedPlayer(cached(model, folder, "a"))("loop", meter));
    expect(transcript).toContain("agent: It is yours.");
    expect(meter).toMatchObject({ calls: 3, inputTokens: 300, outputTokens: 15 });
    expect(meter.cachedTokens).toBeGreaterThan(100);
    expect(meter.cachedTokens).toBeLessThan(200);
  }
  expect(asked.map(({ replySchema }) => replySchema?.required)).toEqual(Array(3).fill(["answer"]));
  await play(boats, "loop", constrainedPlayer(cached(model, folder, "b"))("loop", new Meter()));
  expect(asked).toHaveLength(6);
});

test("a kept reply serves a later run, whose calls have other ids", async () => {
  let asked = 0;
  const model = cached({ name: "scripted", generate: async () => ({ text: String(++asked) }) }, scratch(), "a");
  for (const id of ["one", "two"]) {
    const messages = [
      { role: "assistant", content: "", calls: [{ id, name: "find", args: "{}" }] },
      { role: "tool", call: id, name: "find", content: "[]" },
    ];
    expect((await model.generate({ messages } as never, {} as never)).text).toBe("1");
  }
});

test("the corpus reads the same however it was saved, and a bad line is named", () => {
  const folder = scratch();
  const line = JSON.stringify({ ...boats, service: "Boats" });
  writeFileSync(join(folder, "schema.json"), JSON.stringify([boats.service]));
  const read = (text: string, encoding: BufferEncoding = "utf8") => {
    writeFileSync(join(folder, "dialogues.jsonl"), text, encoding);
    return readCorpus(folder);
  };
  expect(read(`\ufeff${line}\r\n\r\n${line}`)).toEqual([boats, boats]);
  expect(read(`\ufeff${line}\r${line}\r`, "utf16le")).toEqual([boats, boats]);
  expect(() => read(`${line}\n\n{"id":`)).toThrow(/line 3, is not the JSON/);
  expect(() => read(line.replace("Boats", "Rafts"))).toThrow(/line 1, is of the service Rafts/);
  expect(() => read(line.replace("Hire", "Sell"))).toThrow(/line 1, calls Sell/);
  const warned = vi.spyOn(process, "emitWarning").mockImplementation(() => undefined);
  read(line.replaceAll('"call"', '"calls"'));
  expect(warned.mock.calls).toEqual([[expect.stringMatching(/line 1, has no `call` that writes/)]]);
  warned.mockRestore();
});

test("the interval is Wilson's", () => {
  const rounded = (hits: number, total: number) => wilson(hits, total).map((end) => end.toFixed(3));
  expect([rounded(0, 10), rounded(5, 10), rounded(10, 10)]).toEqual([
    ["0.000", "0.278"],
    ["0.237", "0.763"],
    ["0.722", "1.000"],
  ]);
});
