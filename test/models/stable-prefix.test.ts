// A stable prefix on the wire: the real provider packages against scripted servers on loopback.
import { scriptedModel, simulate } from "stateline/testing";
import { aiSdk, implement, openai, type Model } from "stateline/worker";
import { describe, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { inputCost, partsOf } from "../../bench/input-cost/cost.js";
import { SHAPES } from "../../bench/input-cost/shapes.js";
import { chatBody } from "../../src/models/chat-request.js";
import { build } from "../machine/build.js";
import { startProvider, startTarget, TARGETS, type Turn } from "../support/provider-server.js";

const agent = build({
  look: { kind: "model", prompt: "Look.", tools: ["read"], output: z.object({ a: z.string() }), next: "act" },
  act: { kind: "model", prompt: "Act.", tools: ["write"], next: "tell" },
  tell: { kind: "model", prompt: "Tell.", next: "end" },
});
const TURNS: Turn[] = [
  { calls: [{ name: "read", args: { n: 1 } }] },
  { calls: [{ name: "finish", args: { a: "x" } }] },
  { text: ["Done."] },
  { text: ["Told."] },
];
const CLAUDE = "claude-opus-5-5";

async function complete(model: Model) {
  const tools = [implement(agent, { read: () => "Page.", write: () => null, fire: () => null })];
  const run = simulate(agent, { input: {}, models: { default: model }, tools });
  expect((await run.settled()).phase).toBe("completed");
}

/** The bodies that were answered. `refusal` gives the message of a 400 for a body, if there is one. */
async function play(
  target: (typeof TARGETS)[number],
  options: Parameters<typeof startTarget>[2],
  refusal: (body: string) => string | false = () => false,
) {
  const [turns, bodies] = [[...TURNS], [] as ReturnType<typeof JSON.parse>[]];
  const answer = (body: string): Turn => {
    const message = refusal(body);
    if (message) return { error: { status: 400, message } };
    bodies.push(JSON.parse(body));
    return turns.shift()!;
  };
  const server = await startTarget(target, answer, options);
  onTestFinished(() => server.close());
  await complete(server.model);
  return { bodies, requests: server.requests };
}

test.each(TARGETS)("every state of %s gets the same tools and system prompt", async (target) => {
  const { bodies } = await play(target, { stablePrefix: true });
  const heads = bodies.map(({ tools, toolConfig, system, systemInstruction, instructions }) =>
    JSON.stringify([tools ?? toolConfig.tools, system, systemInstruction, instructions]),
  );
  expect(new Set(heads).size).toBe(1);
  expect(heads[0]).toMatch(/read.*finish.*write/);
  expect(JSON.stringify(bodies.at(-1))).toMatch(/Look\..*Act\..*Tell\./);
});

describe("OpenAI", () => {
  test("gets a developer's message and `allowed_tools` on Responses", async () => {
    const { bodies } = await play("openai responses", { stablePrefix: true });
    const allowed = (mode: string, ...names: string[]) => {
      return { type: "allowed_tools", mode, tools: names.map((name) => ({ type: "function", name })) };
    };
    expect(bodies.slice(1).map((body) => body.tool_choice)).toEqual([
      allowed("required", "read", "finish"),
      allowed("auto", "write"),
      "none",
    ]);
    expect(bodies[2].input.at(-1)).toEqual({ role: "developer", content: expect.stringContaining("Act.") });
  });

  test("gets them in the form of Chat Completions there", async () => {
    const scripted = scriptedModel([{ call: "finish", args: { a: "x" } }, "Done.", "Told."]);
    await complete({ ...scripted, stablePrefix: true });
    const body = chatBody(scripted.requests[1]!, { model: "gpt", stream: false, params: {}, quirks: new Set() });
    expect(body.tool_choice).toEqual({
      type: "allowed_tools",
      allowed_tools: { mode: "auto", tools: [{ type: "function", function: { name: "write" } }] },
    });
    expect((body.messages as object[]).at(-1)).toMatchObject({ role: "developer" });
  });

  test("that refuses either is asked again without it, once", async () => {
    const { bodies, requests } = await play("openai responses", { stablePrefix: true }, (body) =>
      body.includes("allowed_tools")
        ? "Invalid value: 'allowed_tools'."
        : body.includes('"developer"') && "Unknown role: developer",
    );
    expect([requests.length, bodies[0].tool_choice]).toEqual([TURNS.length + 2, "required"]);
  });
});

test("an unknown server gets notes of the user's role and a plain choice, and only if it is asked for", async () => {
  const { bodies, requests } = await play("openai chat", { stablePrefix: true });
  expect(bodies.map((body) => body.tool_choice)).toEqual(["required", "required", "auto", "none"]);
  expect(requests.join()).not.toContain('"developer"');
  expect((await play("openai chat", {})).bodies[2].messages[0]).toEqual({ role: "system", content: "Act." });
});

describe.each(["anthropic v3", "anthropic v4"] as const)("Claude through %s", (target) => {
  test("gets system messages that change its tools, and one choice of tool throughout", async () => {
    const { bodies, requests } = await play(target, { claude: CLAUDE });
    const changes = bodies[3].messages
      .filter(({ role }) => role === "system")
      .map(({ content }) => content.slice(1).map(({ type, tool }) => `${type} ${tool.name}`));
    expect(changes).toEqual([
      ["tool_removal write"],
      ["tool_removal read", "tool_removal finish", "tool_addition write"],
      ["tool_removal write"],
    ]);
    const parts = requests.map((body) => partsOf(body, true));
    for (const [index, before] of parts.slice(0, -1).entries())
      expect(parts[index + 1]!.slice(0, before.length)).toEqual(before);
    expect(requests[3]!.match(/cache_control/g)).toHaveLength(2);
  });

  test("that refuses such a message gets notes", async () => {
    const refusal = (body: string) =>
      body.includes('"role":"system"') && "role 'system' is not supported on this model";
    const { requests } = await play(target, { claude: CLAUDE }, refusal);
    expect(requests).toHaveLength(TURNS.length + 1);
  });
});

test("it is on by default only where the provider is known to allow it", async () => {
  const claude = async (id?: string, options = {}) => {
    const server = await startProvider("anthropic", "v3", () => ({}), id);
    server.close();
    return aiSdk(server.model, options).stablePrefix;
  };
  const at = (baseURL: string, options = {}) => openai({ model: "m", baseURL, ...options }).stablePrefix;
  expect([at("https://api.openai.com/v1"), at("https://r.openai.azure.com"), await claude(CLAUDE)]).toEqual(
    Array(3).fill(true),
  );
  expect([
    at("https://api.openai.com/v1", { stablePrefix: false }),
    at("https://r.openai.azure.com", { api: "chat" }),
    at("http://127.0.0.1:8080/v1", { api: "responses" }),
    await claude(),
    await claude(CLAUDE, { cache: false }),
  ]).toEqual(Array(5).fill(false));
  expect(() => at("http://127.0.0.1:8080/v1", { stablePrefix: "yes" })).toThrow("must be true or false");
});

test("six states cost at most 1.3 times the input of one loop, and about half where they leave their results", async () => {
  const cost = (form: "loop" | "shared" | "scratch") => inputCost(SHAPES[0]!, form, "Responses", form !== "loop");
  const loop = await cost("loop");
  expect((await cost("shared")) / loop).toBeLessThan(1.3);
  expect((await cost("scratch")) / loop).toBeLessThan(0.55);
});
