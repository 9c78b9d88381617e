// A server process that cannot outlive this one, and the loopback ports that it listens on.
import { spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { connect, createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { codedError } from "../util/errors.js";

export const LOOPBACK = "127.0.0.1";
const START_TIMEOUT_MS = 60_000;
const STOP_TIMEOUT_MS = 2_000;

export interface ServerProcess {
  pid: number;
  /** Resolves once the process is gone. */
  end(signal: "SIGTERM" | "SIGKILL"): Promise<void>;
}

/** Resolves once every port takes connections. Rejects, with the program's output, if it ends first. */
export async function spawnServer(binary: string, args: string[], ports: number[]): Promise<ServerProcess> {
  // In a group of its own, so that Ctrl-C lets workers finish before their server goes.
  // On Windows a child that is not detached already ends with its parent.
  const posix = process.platform !== "win32";
  const child = spawn(binary, args, { detached: posix, stdio: ["ignore", "ignore", "pipe"] });
  let output = "";
  let running = true;
  child.stderr.on("data", (chunk) => (output = (output + String(chunk)).slice(-2000)));
  child.on("error", (error) => (output += error.message));
  const closed = new Promise((resolve) => child.once("close", resolve)).then(() => void (running = false));
  const { pid } = child;
  const release = posix && pid !== undefined ? killWhenOrphaned(pid) : undefined;
  const gone = closed.then(release);

  async function end(signal: NodeJS.Signals): Promise<void> {
    child.kill(signal);
    const timer = setTimeout(() => child.kill("SIGKILL"), STOP_TIMEOUT_MS);
    await gone;
    clearTimeout(timer);
  }

  const deadline = Date.now() + START_TIMEOUT_MS;
  while (running && Date.now() < deadline) {
    if (pid !== undefined && (await Promise.all(ports.map(isListening))).every(Boolean)) return { pid, end };
    await sleep(50);
  }
  const cause = running ? `did not start within ${START_TIMEOUT_MS / 1000} seconds` : "ended as it started";
  await end("SIGKILL");
  throw codedError("temporal-failed", `Temporal (${binary}) ${cause}:\n${output.trim()}`);
}

/** A shell waits on a pipe that only this process holds, so it also notices a SIGKILL. Returns its release. */
function killWhenOrphaned(pid: number): () => Promise<void> {
  const guard = spawn("/bin/sh", ["-c", 'read _; kill -9 "$0"', String(pid)], {
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  // Without a shell there is no guard, and `end` still works.
  guard.on("error", () => undefined);
  const closed = new Promise((resolve) => guard.once("close", resolve));
  return async () => {
    guard.kill("SIGKILL");
    await closed;
  };
}

function isListening(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect(port, LOOPBACK);
    socket.once("error", () => resolve(false));
    socket.once("connect", () => {
      socket.destroy();
      resolve(true);
    });
  });
}

export function isFree(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const server = createServer();
    server.once("error", () => resolve(false));
    server.listen(port, LOOPBACK, () => server.close(() => resolve(true)));
  });
}

/** Below the range that the system hands out, so that no outgoing connection takes it during a restart. */
export async function freePort(): Promise<number> {
  for (let attempt = 0; attempt < 100; attempt++) {
    const port = randomInt(12_000, 32_000);
    if (await isFree(port)) return port;
  }
  throw codedError("port-in-use", `No port can be opened on ${LOOPBACK}.`);
}
