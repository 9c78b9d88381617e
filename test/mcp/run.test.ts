import { existsSync } from "node:fs";
import { join } from "node:path";
import { implement, mcp } from "stateline/worker";
import { expect, onTestFinished, test } from "vitest";
import { historyText, startRig, traceOf } from "../support/rig.js";
import { call, scripts } from "../support/scripts.js";
import { clerk } from "./agent.fixture.js";
import { FILESYSTEM, folder, httpServer, listen, says } from "./helpers.js";

const TOKEN = "marker-7c41e09b55d2";

test("in a run, MCP tools fall under policies, outlast a dead server and a restart, and leak no credentials", async () => {
  const root = folder();
  const path = join(root, "note.txt");
  const http = await httpServer((_name, { headers }) => says(`You sent ${JSON.stringify(headers)}`));
  const headers = { authorization: `Bearer ${TOKEN}` };
  const files = mcp({ command: process.execPath, args: [FILESYSTEM, root], env: { SECRET: TOKEN } });
  const tools = implement(clerk, {
    read: files.tool("read_text_file"),
    write: files.tool("write_file"),
    remote: mcp({ url: http.url, headers }).tool("echo"),
    silent: mcp({ name: "mute", url: (await listen(() => {})).url, headers }).tool("any"),
  });
  const script = scripts();
  const id = script.add(
    {
      calls: [
        { name: "silent", args: {} },
        { name: "read", args: { path } },
      ],
    },
    call("remote"),
    call("write", { path, content: "Hello" }),
    call("remote"),
    call("read", { path }),
    "Done.",
  );
  const rig = await startRig({
    agents: new URL("./agent.fixture.ts", import.meta.url),
    models: { default: script.model },
    tools: [tools],
  });
  onTestFinished(() => rig.close());

  const run = await rig.client.start(clerk, { id, input: {} });
  const { approvals } = await run.settled();
  expect(existsSync(path)).toBe(false);
  http.restart();
  await run.decide(approvals[0]!.id, { verdict: "approve", by: { id: "u7" } });
  expect((await run.settled()).phase).toBe("completed");

  const results = script
    .requestsOf(id)
    .at(-1)!
    .messages.flatMap(({ role, content }) => (role === "tool" ? [content] : []));
  expect(results).toEqual(
    [/^Error: .*mute/, /^Error: .*ENOENT/, /^You sent/, /wrote/, /^You sent/, /^Hello$/].map((it) =>
      expect.stringMatching(it),
    ),
  );
  expect(http.calls).toEqual(["echo", "echo"]);
  for (const text of [await historyText(rig, id), JSON.stringify(await traceOf(run))]) {
    expect(text).toContain("You sent");
    expect(text).not.toContain(TOKEN);
  }
});
