import { execFileSync } from "node:child_process";
import { statSync } from "node:fs";
import { join } from "node:path";
import { PEERS } from "./paths.js";

/** Installs the peers if they are missing, or older than their lock file. */
export function installPeers(): void {
  const changedAt = (path: string) => statSync(join(PEERS, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  if (changedAt("node_modules/.package-lock.json") >= changedAt("package-lock.json")) return;
  console.error("Installing the peers");
  const args = ["ci", "--prefix", PEERS, "--no-audit", "--no-fund"];
  execFileSync("npm", args, { cwd: PEERS, stdio: ["ignore", process.stderr, process.stderr] });
}
