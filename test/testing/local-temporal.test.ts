import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { Client, Connection } from "@temporalio/client";
import { startTemporal } from "stateline/testing";
import { afterEach, describe, expect, inject, it, onTestFinished, vi } from "vitest";
import { condaInstallers, temporalBinary } from "../../src/testing/temporal-binary.js";
import { isFree } from "../../src/testing/temporal-process.js";
import { startPrivateTemporal } from "../../src/testing/temporal.js";

afterEach(() => vi.unstubAllEnvs());

function scratch() {
  const folder = mkdtempSync(join(tmpdir(), "stateline-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

function program(path: string, script = "") {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, `#!/bin/sh\nPATH=/usr/bin:/bin\n${script}\n`, { mode: 0o755 });
  return path;
}

async function withClient<T>(address: string, use: (client: Client) => Promise<T>) {
  const connection = await Connection.connect({ address });
  return use(new Client({ connection })).finally(() => connection.close());
}

const countByState = (client: Client) => client.workflow.count('AgentState = "none" AND AgentWaiting = "none"');
const portOf = (address: string) => Number(address.split(":").at(-1));

describe("a local server", () => {
  it("keeps its runs and its port through a SIGKILL, serves the UI, and is gone after stop", async () => {
    const server = await startPrivateTemporal({ database: join(scratch(), "new", "temporal.db"), ui: true });
    onTestFinished(() => server.stop());
    expect((await fetch(server.uiUrl!)).status).toBe(200);
    await withClient(server.address, async (client) => {
      expect((await countByState(client)).count).toBe(0);
      await client.workflow.start("any", { workflowId: "kept", taskQueue: "none" });
    });

    await server.kill();
    expect(await isFree(portOf(server.address))).toBe(true);
    await server.restart();
    const kept = await withClient(server.address, (client) => client.workflow.getHandle("kept").describe());
    expect(kept.status.name).toBe("RUNNING");

    await server.stop();
    expect(() => process.kill(server.pid, 0)).toThrow("ESRCH");
  });

  it("ends a stopping worker's polls itself, so that no call is lost between the two", async () => {
    const server = await startPrivateTemporal();
    onTestFinished(() => server.stop());
    const { namespaceInfo } = await withClient(server.address, (client) =>
      client.workflowService.describeNamespace({ namespace: server.namespace }),
    );
    expect(namespaceInfo?.capabilities?.workerPollCompleteOnShutdown).toBe(true);
  });

  it("takes dynamic config, and can leave the search attributes out", async () => {
    const server = await startPrivateTemporal({ searchAttributes: false, dynamicConfig: { "limit.maxIDLength": 200 } });
    onTestFinished(() => server.stop());
    await withClient(server.address, async (client) => {
      await expect(countByState(client)).rejects.toThrow();
      await client.workflow.start("any", { workflowId: "x".repeat(200), taskQueue: "none" });
      await expect(client.workflow.start("any", { workflowId: "x".repeat(201), taskQueue: "none" })).rejects.toThrow();
    });
  });

  it("ends when the process that started it is killed", async () => {
    const module = new URL("../../src/testing/temporal.ts", import.meta.url).href;
    const code = `console.log((await (await import(${JSON.stringify(module)})).startPrivateTemporal()).address)`;
    const owner = spawn(process.execPath, ["--import", "tsx", "--input-type=module", "-e", code]);
    onTestFinished(() => void owner.kill("SIGKILL"));
    const port = portOf(String((await once(owner.stdout, "data"))[0]).trim());
    expect(await isFree(port)).toBe(false);
    owner.kill("SIGKILL");
    await expect.poll(() => isFree(port), { timeout: 30_000 }).toBe(true);
  });

  it("names a port that is in use", async () => {
    const other = createServer().listen(0, "127.0.0.1");
    await once(other, "listening");
    onTestFinished(() => void other.close());
    const { port } = other.address() as AddressInfo;
    await expect(startPrivateTemporal({ port })).rejects.toThrow(`Port ${port} is in use`);
  });

  it("shows the output of a binary that does not start", async () => {
    vi.stubEnv("PATH", dirname(program(join(scratch(), "temporal"), "echo 'unknown flag' >&2; exit 1")));
    await expect(startPrivateTemporal()).rejects.toThrow(/ended as it started:\nunknown flag/);
  });
});

describe("TEMPORAL_ADDRESS", () => {
  it("is used as it is, and left running", async () => {
    vi.stubEnv("TEMPORAL_ADDRESS", inject("address"));
    const server = await startTemporal();
    await server.stop();
    expect(server.address).toBe(inject("address"));
    expect((await withClient(server.address, countByState)).count).toBe(0);
  });

  it("is refused when it lacks the namespace", async () => {
    vi.stubEnv("TEMPORAL_ADDRESS", inject("address"));
    await expect(startTemporal({ namespace: "absent" })).rejects.toThrow('Cannot use namespace "absent"');
  });
});

describe("finding the binary", () => {
  function machine() {
    const home = scratch();
    const env = { PATH: join(home, "bin"), XDG_CACHE_HOME: join(home, "cache") };
    return { env, cached: join(env.XDG_CACHE_HOME, "stateline/temporal/bin/temporal") };
  }

  it("prefers PATH to the cache", async () => {
    const { env, cached } = machine();
    program(cached);
    expect(await temporalBinary(env, [])).toBe(cached);
    const onPath = program(join(env.PATH, "temporal"));
    expect(await temporalBinary(env, [])).toBe(onPath);
  });

  it("installs from conda-forge alone, with conda when micromamba fails", async () => {
    const { env, cached } = machine();
    program(join(env.PATH, "micromamba"), "exit 1");
    program(join(env.PATH, "conda"), 'mkdir -p "$5/bin"; echo "$@" > "$5/bin/temporal"; chmod +x "$5/bin/temporal"');
    expect(await temporalBinary(env, condaInstallers(env))).toBe(cached);
    expect(readFileSync(cached, "utf8")).toContain("--override-channels -c conda-forge temporalio-cli");
    expect(readdirSync(dirname(cached))).toEqual(["temporal"]);
  });

  it("says what failed and how to install one", async () => {
    const { env } = machine();
    program(join(env.PATH, "micromamba"), "echo offline >&2; exit 1");
    await expect(temporalBinary(env, condaInstallers(env))).rejects.toThrow(/offline.*on PATH.*TEMPORAL_ADDRESS/s);
  });
});
