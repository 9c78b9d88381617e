// A real llama-server on loopback, serving a tiny model with random weights.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { freePort } from "../../src/testing/temporal-process.js";

const GENERATOR = fileURLToPath(new URL("./noise-model.mjs", import.meta.url));

function llamaServer() {
  const prefix = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "stateline", "llama");
  const binary = join(prefix, "bin", "llama-server");
  if (existsSync(binary)) return binary;
  console.error(`Installing llama.cpp (about 1 GB) into ${prefix}. This happens once.`);
  try {
    execFileSync(
      "micromamba",
      ["create", "-y", "-q", "-p", prefix, "--override-channels", "-c", "conda-forge", "llama.cpp=9222=cpu*"],
      { stdio: "inherit" },
    );
  } catch (cause) {
    throw new Error(
      "micromamba could not install llama.cpp. Install micromamba, or name an endpoint with --url and --model.",
      { cause },
    );
  }
  return binary;
}

export async function startLlama(folder: string, seed: number) {
  const weights = join(folder, "noise.gguf");
  execFileSync(process.execPath, [GENERATOR, weights, String(seed)]);
  const port = String(await freePort());
  const flags =
    "--alias noise --host 127.0.0.1 --offline --no-ui --jinja -c 32768 -np 2 -t 1 --threads-http 4 --cache-ram 0 -n 1024";
  const server = spawn(llamaServer(), ["-m", weights, "--port", port, ...flags.split(" ")], { stdio: "ignore" });
  process.on("exit", () => server.kill("SIGKILL"));
  const isUp = () =>
    fetch(`http://127.0.0.1:${port}/health`).then(
      ({ ok }) => ok,
      () => false,
    );
  while (!(await isUp())) {
    if (server.exitCode !== null) throw new Error(`llama-server exited with status ${server.exitCode}.`);
    await sleep(100);
  }
  return {
    url: `http://127.0.0.1:${port}/v1`,
    async stop() {
      if (server.kill("SIGKILL")) await once(server, "exit");
    },
  };
}
