import { inspect } from "node:util";
import { expect, it } from "vitest";
import { openai } from "../../src/models/openai.js";
import type { ErrorTurn } from "../support/model-server.js";
import { ask, delta, events, failure, served } from "./helpers.js";

const errorFor = async (turn: ErrorTurn) => failure(ask((await served(() => turn)).model));
const QUOTA = "You exceeded your current quota, please check your plan and billing details.";

it.each([
  ...[408, 409, 429, 500, 503, 529].map((status) => [status, "", "transient"] as const),
  ...[401, 402, 403, 404].map((status) => [status, "", "setup"] as const),
  [429, "Rate limit reached. Upgrade at /settings/billing", "transient"],
  [429, `${QUOTA} Please retry in 31.2s.`, "transient"],
  [429, QUOTA, "setup"],
  [400, "Your credit balance is too low to access the API.", "setup"],
  [400, "API key not valid. Please pass a valid API key.", "setup"],
  [400, "Model Not Exist", "setup"],
  [400, "Invalid model: mistral-huge", "setup"],
  [400, "acme/x is not a valid model ID", "setup"],
  [400, '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set', "setup"],
  [403, 'openai/gpt-5 requires moderation on OpenAI. Your input was flagged for "violence".', "invalid"],
  [429, "Request too large for gpt-5 on tokens per min (TPM): Limit 30000, Requested 31000.", "overflow"],
  [429, "Rate limit reached on tokens per min (TPM): Limit 30000, Used 29000, Requested 2000.", "transient"],
  [413, "", "overflow"],
  [400, "This model's maximum context length is 8192 tokens.", "overflow"],
  [400, "prompt is too long: 210000 tokens > 200000 maximum", "overflow"],
  [400, "The input token count (1200000) exceeds the maximum number of tokens allowed", "overflow"],
  [400, "the request exceeds the available context size", "overflow"],
  [400, "This model's maximum prompt length is 131072", "overflow"],
  [400, "Unsupported value: 'temperature' does not support 0 with this model.", "invalid"],
  [422, "Field required", "invalid"],
] as const)("%i %j is %s, after one request", async (status, message, kind) => {
  const { model, requests } = await served(() => ({ status, body: message && { error: { message } } }));
  expect(await failure(ask(model))).toMatchObject({ kind, message: expect.stringContaining(message) });
  expect(requests).toHaveLength(1);
});

it("knows an overflow by its code alone", async () => {
  for (const error of [{ code: "context_length_exceeded" }, { type: "exceed_context_size_error" }]) {
    expect((await errorFor({ status: 400, body: { error } })).kind).toBe("overflow");
  }
});

it.each([
  [[{ error: { code: 400, message: "Mend this" } }]],
  [{ object: "error", message: "Mend this", code: 400 }],
  [{ error: "Mend this" }],
  [{ detail: [{ msg: "Mend this" }] }],
  [{ error: { message: "Provider returned error", metadata: { raw: '{"error":{"message":"Mend this"}}' } } }],
])("keeps the message of %j, also with status 200", async (body) => {
  for (const status of [400, 200]) expect((await errorFor({ status, body })).message).toContain("Mend this");
});

it.each([
  [{ error: { type: "overloaded_error", message: "Overloaded" } }, "transient"],
  [{ error: { code: 402, message: "Pay" } }, "setup"],
  [{ choices: [{ error: { code: 502, message: "Upstream" } }] }, "transient"],
  [{ type: "error", code: "context_length_exceeded", message: "Long" }, "overflow"],
  [{ type: "response.failed", response: { error: { code: "invalid_prompt", message: "No" } } }, "invalid"],
])("takes %j in mid-stream as %s", async (event, kind) => {
  const { model } = await served(events(delta({ content: "Half" }), event, delta({}, "stop")));
  expect((await failure(ask(model))).kind).toBe(kind);
});

it("passes on how long to wait", async () => {
  const wait = async (headers: Record<string, string>, body = "") =>
    (await errorFor({ status: 429, headers, body })).retryAfterMs;
  expect(await wait({ "retry-after": "5" })).toBe(5_000);
  expect(await wait({ "retry-after": "5", "retry-after-ms": "250" })).toBe(250);
  expect(await wait({ "retry-after": new Date(Date.now() + 3_600_000).toUTCString() })).toBeGreaterThan(3_400_000);
  expect(await wait({}, "Please try again in 1.5s.")).toBe(1_500);
  for (const value of ["soon", "-1", ""]) expect(await wait({ "retry-after": value })).toBeUndefined();
});

it("obeys x-should-retry", async () => {
  expect((await errorFor({ status: 400, headers: { "x-should-retry": "true" } })).kind).toBe("transient");
  expect((await errorFor({ status: 500, headers: { "x-should-retry": "false" } })).kind).toBe("invalid");
});

it("names the host and the cause when nothing listens", async () => {
  const { model, url, close } = await served(() => undefined);
  await close();
  const error = await failure(ask(model));
  expect(error.kind).toBe("transient");
  expect(error.message).toMatch(new RegExp(`^${new URL(url).host}.*ECONNREFUSED`));
});

it.each([401, 200])("holds no secret that the provider echoes with status %i", async (status) => {
  const { url } = await served((_body, req) => {
    const basic = Buffer.from(req.headers.authorization!.slice(6), "base64")
      .toString()
      .replace(/[^ -~]/g, "");
    return { status, body: { error: `Bad key sk-MA*****RKER in ${req.url} ${JSON.stringify(req.headers)} ${basic}` } };
  });
  for (const baseURL of [`${url}?key=MARKER/query`, url.replace("//", "//me:MARKER%20password@")]) {
    const model = openai({ model: "m", baseURL, apiKey: "sk-MARKER-key", headers: { "x-portal": "MARKER-header" } });
    const error = await failure(ask(model));
    expect(error.message).toContain("Bad key [redacted]");
    expect(inspect([error, model], { depth: 9, showHidden: true })).not.toMatch(/RKER|bWU6/);
  }
});
