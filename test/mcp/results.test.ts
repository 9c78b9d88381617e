// A result reaches the run as the server wrote it.
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { callMcpTool, closeMcpTool, mcp } from "../../src/mcp/server.js";
import { listen } from "./helpers.js";

/** A server by hand, as the SDK's would refuse to send what is odd. `result` is JSON text. */
async function callWith(
  result: string,
  output: z.ZodType,
  headers = {},
  handshake = '"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"odd","version":"1"}}',
) {
  const calls: { _meta?: object }[] = [];
  const { url } = await listen(async (request, response) => {
    if (request.method !== "POST") return response.writeHead(405).end();
    const { id, method, params } = await json(request);
    if (id === undefined) return response.writeHead(202).end();
    if (method === "tools/call") calls.push(params);
    const answer = method === "initialize" ? handshake : `"result":${result}`;
    response.writeHead(200, { "content-type": "application/json" }).end(`{"jsonrpc":"2.0","id":${id},${answer}}`);
  });
  const tool = mcp({ url, headers }).tool("any");
  onTestFinished(() => closeMcpTool(tool));
  return {
    value: await callMcpTool(tool, {}, { signal: new AbortController().signal, timeoutMs: 60_000, output }),
    calls,
  };
}
const saying = (text: string) => JSON.stringify({ content: [{ type: "text", text }] });

test("a setting that only sounds secret is not redacted, and a credential is", async () => {
  const headers = { MAX_TOKENS: "4000", "X-Project": "payments-backend", "X-Api-Key": "sk-MARKER-1" };
  const { value } = await callWith(saying("4000 units in payments-backend, by sk-MARKER-1"), z.string(), headers);
  expect(value).toBe("4000 units in payments-backend, by [redacted]");
});

test("a number that would be rounded keeps its digits, as a string", async () => {
  const row = '{"id":12345678901234567890,"n":2}';
  const result = `${saying(row).slice(0, -1)},"structuredContent":${row}}`;
  expect((await callWith(result, z.looseObject({}))).value).toEqual({ id: "12345678901234567890", n: 2 });
});

test("a part of an unknown kind costs nothing else, and the call asks for progress", async () => {
  const result = JSON.stringify({ content: [{ type: "hologram" }, { type: "text", text: "Paid.", annotations: 7 }] });
  expect(await callWith(result, z.string())).toMatchObject({
    value: "[hologram left out]\nPaid.",
    calls: [{ _meta: { progressToken: expect.any(Number) } }],
  });
});

test("a server that speaks only a later revision is named as one", async () => {
  const refusal = '"error":{"code":-32022,"message":"Unsupported","data":{"supported":["2026-07-28"]}}';
  await expect(callWith("{}", z.string(), {}, refusal)).rejects.toThrow(/only another revision.*Nothing was sent/);
});
