import { readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { Tool } from "@modelcontextprotocol/sdk/types.js";
import { expect, it, onTestFinished } from "vitest";
import { z } from "zod";
import { mcpCommand } from "../../src/cli/commands/mcp.js";
import { agent, check } from "../../src/index.js";
import { callMcpTool, closeMcpTool, mcp } from "../../src/mcp/server.js";
import { FILESYSTEM, folder, httpServer, says } from "./helpers.js";

const run = (...args: string[]) => mcpCommand().exitOverride().parseAsync(args, { from: "user" });

/** Runs the command in a project of its own, loads what it wrote, and checks an agent that offers those tools. */
async function generate(...args: string[]) {
  const project = folder();
  symlinkSync(fileURLToPath(new URL("../../node_modules", import.meta.url)), join(project, "node_modules"));
  const out = join(project, "tools.ts");
  await run("--out", out, ...args);
  const { tools, handlers } = await import(out);
  const empty = z.object({});
  const user = agent({ name: "user", input: empty, data: empty, output: empty, tools }).machine({
    init: () => ({}),
    initial: "work",
    states: {
      work: { kind: "model", prompt: "Work.", tools: Object.keys(tools), next: "done" },
      done: { kind: "final", output: () => ({}) },
    },
  });
  expect(check(user).filter((problem) => problem.severity === "error")).toEqual([]);
  return { tools, handlers, source: readFileSync(out, "utf8") };
}

it("writes contracts that work against the filesystem server", async () => {
  const root = folder();
  const { tools, handlers } = await generate("--", process.execPath, FILESYSTEM, root);
  expect([tools.read_text_file.effect, tools.write_file.effect]).toEqual(["read", "once"]);
  expect(tools.edit_file.input.safeParse({ path: "a", edits: [{ oldText: "x" }] }).success).toBe(false);

  const bound = handlers(mcp({ command: process.execPath, args: [FILESYSTEM, root] }));
  onTestFinished(() => closeMcpTool(bound.read_text_file));
  writeFileSync(join(root, "a.txt"), "Hello");
  const { input, output } = tools.read_text_file;
  const options = { signal: new AbortController().signal, timeoutMs: 60_000, output };
  const result = await callMcpTool(bound.read_text_file, input.parse({ path: join(root, "a.txt") }), options);
  expect(output.parse(result)).toEqual({ content: "Hello" });
});

it("makes names legal and distinct, and keeps the server's text as text", async () => {
  const description = 'Quotes " ` ${x} */ \\ \n\u2028 \u001b[2J \u202e';
  const names = ["a.b", "a_b", "finish", "record", "choose", "9 lives", "__proto__", "x".repeat(80), description];
  const inputSchema = { type: "object" as const, properties: { [description]: { enum: [description], description } } };
  const { url } = await httpServer(says, { tools: names.map((name) => ({ name, description, inputSchema })) });
  const { tools, handlers, source } = await generate(url);
  expect(Object.keys(tools).slice(0, 3)).toEqual(["a_b_2", "a_b", "mcp_finish"]);
  for (const name of Object.keys(tools)) expect(name).toMatch(/^[A-Za-z_][A-Za-z0-9_-]{0,63}$/);
  expect(Object.values(handlers({ tool: (name: string) => name }))).toEqual(names);
  expect(tools.a_b.description).toBe(description);
  expect(tools.a_b.input.parse({ [description]: description })).toEqual({ [description]: description });
  expect(source.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\p{Cf}\u2028]/u);
});

it("follows references, unions and limits, and stops at recursion", async () => {
  const inputSchema: Tool["inputSchema"] = {
    type: "object",
    $defs: {
      Node: {
        type: "object",
        properties: { id: { type: "string" }, next: { $ref: "#/$defs/Node" } },
        required: ["id"],
      },
    },
    properties: {
      node: { allOf: [{ $ref: "#/$defs/Node" }] },
      size: { anyOf: [{ type: "integer", minimum: 1 }, { type: "null" }], default: null },
      labels: { type: "object", additionalProperties: { type: ["string", "number"] } },
    },
    required: ["node"],
  };
  const { url } = await httpServer(says, { tools: ["a", "b"].map((name) => ({ name, inputSchema })) });
  const { tools } = await generate(url, "--tool", "b");
  expect(Object.keys(tools)).toEqual(["b"]);
  const good = { node: { id: "1", next: { id: "2" } }, size: null, labels: { x: 1, y: "z" } };
  expect(tools.b.input.parse(good)).toEqual(good);
  for (const bad of [{ node: {} }, { size: 0 }, { size: 1.5 }, { labels: { x: true } }]) {
    expect(tools.b.input.safeParse({ ...good, ...bad }).success).toBe(false);
  }
});

it("refuses bad input, and never replaces a file unasked", async () => {
  const { url } = await httpServer(says, { tools: [{ name: "a", inputSchema: { type: "object" } }] });
  const out = join(folder(), "tools.ts");
  writeFileSync(out, "// edited");
  await expect(run(url, "--out", out)).rejects.toThrow(/--force/);
  await expect(run(url, "--out", out, "--force", "--tool", "b")).rejects.toThrow('no tool "b". It has "a"');
  await expect(run(url, "--header", "token")).rejects.toThrow(/Name: value/);
  await expect(run(url, "--timeout", "soon")).rejects.toThrow(/Give a duration/);
  expect(readFileSync(out, "utf8")).toBe("// edited");
});

it("writes the sound tools of a listing that also has odd ones", async () => {
  const tools = [
    { name: "sound", inputSchema: { type: "object" }, annotations: { readOnlyHint: "maybe" }, icons: 7 },
    { name: "open", inputSchema: { type: "object", properties: { anything: true } } },
    { name: "list", inputSchema: { type: "array" } },
    null,
  ];
  const { url } = await httpServer(says, { tools: tools as never });
  expect(Object.keys((await generate(url)).tools)).toEqual(["sound", "open"]);
  await expect(run(url, "--tool", "list")).rejects.toThrow(/Left out.*"list"/);
});
