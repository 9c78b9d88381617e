// What a save does in `stateline dev`, as a user runs it: the built package under plain Node, in a project of their own.
import { randomUUID } from "node:crypto";
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { connect, type Client } from "stateline/client";
import { afterAll, beforeAll, describe, expect, inject, it } from "vitest";
import type { DevState } from "../../src/cli/dev/supervisor.js";
import { BUILT_CLI } from "../support/built.js";
import { until } from "../support/rig.js";
import { inRepo, launch } from "./cli.js";

const agentWith = (reply: string, top = "", state = "greet") => `import { agent } from "stateline";
import { z } from "zod";
${top}
export const greeter = agent({ name: "greeter", input: z.object({}), data: z.object({}), output: z.null() }).machine({
  init: () => ({}),
  initial: "${state}",
  states: {
    ${state}: { kind: "wait", reply: ${reply}, on: { message: "done" } },
    done: { kind: "final", output: () => null },
  },
});
`;

/** The codec turns each payload around. */
const WITH_CODEC = `
const turned = async (payloads) => payloads.map((it) => ({ ...it, data: it.data.toReversed() }));
export const temporal = { dataConverter: { payloadCodecs: [{ encode: turned, decode: turned }] } };
export const deliver = () => Promise.reject(new Error("The gateway is down."));
`;

describe("a save in `stateline dev`", () => {
  const [cwd, taskQueue] = [mkdtempSync(join(tmpdir(), "stateline my project-")), randomUUID()];
  const [address, namespace] = [inject("address"), inject("namespace")];
  let [dev, url, client] = [] as unknown as [ReturnType<typeof launch>, string, Client];

  function save(file: string, text: string) {
    mkdirSync(dirname(join(cwd, file)), { recursive: true });
    writeFileSync(join(cwd, file), text);
  }
  async function call(name: string, args: object) {
    const init = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(args) };
    return (await fetch(`${url}/api/${name}`, init)).json();
  }
  async function stateWhere(fits: (state: DevState) => unknown): Promise<DevState> {
    for (let revision = -1; ;) {
      const { project } = await call("watch", { revision });
      if (project && fits(project)) return project;
      revision = project?.revision ?? revision;
    }
  }
  const failsWith = (text: RegExp) => stateWhere(({ status, error = "" }) => status === "failed" && text.test(error));
  async function reloads(file: string, text: string) {
    const before = await stateWhere(() => true);
    save(file, text);
    await stateWhere(({ generation, status }) => generation > before.generation && status === "ready");
  }
  async function greeting() {
    const run = await client.start("greeter", { input: {} });
    const { replies } = await run.settled();
    await run.say("Bye");
    await run.result();
    return replies[0];
  }

  beforeAll(async () => {
    save("package.json", '{ "type": "module" }');
    save("agent.ts", agentWith('"Hello"'));
    save("setup.ts", 'export { failover } from "./settings/times.js";');
    save("settings/times.ts", 'export const failover: string = "10s";');
    mkdirSync(join(cwd, "node_modules"));
    symlinkSync(join(BUILT_CLI, "../../.."), join(cwd, "node_modules/stateline"));
    symlinkSync(inRepo("node_modules/zod"), join(cwd, "node_modules/zod"));
    const flags = ["--address", address, "--namespace", namespace, "--task-queue", taskQueue];
    dev = launch(BUILT_CLI, ["dev", "agent.ts", ...flags], { cwd });
    url = /Studio +(\S+)/.exec(await dev.waitFor("Ready."))![1]!;
    client = await connect({ address, namespace, taskQueue, timeout: "60s" });
  });
  afterAll(async () => {
    await client.close();
    const { code } = await dev.interrupt();
    rmSync(cwd, { recursive: true });
    expect(code).toBe(0);
  });

  it("follows each mending of a file in a newly imported folder, and gives an undefined name its file and line", async () => {
    save("agent.ts", agentWith("words", 'import { words } from "./texts/en/words.js";'));
    await failsWith(/Cannot find module/);
    save("texts/en/words.ts", "export const words: string = ;");
    await failsWith(/words\.ts:1:\d+/);
    save("texts/en/words.ts", "type Text = string;\n\nexport const words: Text = welcome;");
    await failsWith(/^welcome is not defined \(at texts.en.words\.ts:3:\d+\)$/);
    const checked = await launch(BUILT_CLI, ["check", "agent.ts"], { cwd }).done;
    expect(checked.stderr).toMatch(/welcome is not defined \(at texts.en.words\.ts:3:\d+\)/);
    expect(await greeting()).toBe("Hello");

    for (const words of ["Welcome", "Wilcome"]) {
      await reloads("texts/en/words.ts", `export const words = "${words}";`);
      expect(await greeting()).toBe(words);
    }
  });

  it("watches the folders that only the set-up module imports", async () => {
    save("settings/times.ts", 'export const failover = "1ms";');
    expect(await failsWith(/`failover`/)).toMatchObject({ problems: [] });
    await reloads("settings/times.ts", 'export const failover = "5s";');
  });

  it("refuses an import that the sandbox lacks, and bundles again once it is gone", async () => {
    save("agent.ts", agentWith("hostname()", 'import { hostname } from "node:os";'));
    await failsWith(/cannot import:\n- node:os/);
    await reloads("agent.ts", agentWith('"Hi"'));
    expect(await greeting()).toBe("Hi");
  });

  it("tells of a run that does not fit only until it has gone", async () => {
    const run = await client.start("greeter", { input: {} });
    await run.settled();
    await reloads("agent.ts", agentWith('"Hi"', "", "welcome"));
    const { reload } = await stateWhere(({ reload }) => reload?.runs);
    expect(reload!.runs).toMatchObject([{ run: run.id, problems: [{ severity: "error" }] }]);
    await run.cancel();
    await stateWhere(({ reload }) => reload === undefined);
  });

  it("gives the bundler the set-up module's options", async () => {
    save("agent.ts", agentWith("typeof os", 'import * as os from "os";'));
    await failsWith(/cannot import/);
    await reloads("setup.ts", 'export const temporal = { bundlerOptions: { ignoreModules: ["os"] } };');
    expect(await greeting()).toBe("object");
    await reloads("agent.ts", agentWith('"Hi"'));
  });

  it("takes a codec, through which the studio reads why a handler fails", async () => {
    await reloads("setup.ts", WITH_CODEC);
    const run = await call("start", { agent: "greeter", input: {} });
    const failure = await until(async () => (await call("follow", { run, after: 0, draft: "" })).retries?.[0]);
    expect(failure.message).toContain("The gateway is down.");
  });
});
