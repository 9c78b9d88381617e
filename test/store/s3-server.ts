// A real S3 server on loopback: rclone's, from conda-forge.
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { freePort, LOOPBACK, spawnServer } from "../../src/testing/temporal-process.js";

/** Installs it into the user's cache on first use. Undefined where that fails, except in CI, where it throws. */
export async function findRclone() {
  const prefix = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "stateline", "rclone");
  const binary = join(prefix, "bin", "rclone");
  if (existsSync(binary)) return binary;
  try {
    const args = ["create", "-y", "-q", "-p", prefix, "--override-channels", "-c", "conda-forge", "rclone"];
    await promisify(execFile)("micromamba", args, { timeout: 300_000 });
    return binary;
  } catch (error) {
    if (process.env.CI) throw error;
    console.warn(`The S3 tests are skipped, because micromamba could not install rclone: ${(error as Error).message}`);
    return undefined;
  }
}

export async function startS3(rclone: string) {
  const [bucket, port] = ["values", await freePort()];
  const home = await mkdtemp(join(tmpdir(), "stateline-s3-"));
  const data = join(home, "data");
  await mkdir(join(data, bucket), { recursive: true });
  const credentials = { accessKeyId: "test-key", secretAccessKey: "test-secret" };
  const args = ["serve", "s3", data, "--addr", `${LOOPBACK}:${port}`, "--auth-key", Object.values(credentials).join()];
  const server = await spawnServer(rclone, [...args, "--config", "", "--cache-dir", join(home, "cache")], [port]);
  return {
    bucket,
    /** Where the server keeps the bucket's objects. */
    folder: join(data, bucket),
    /** Complete, so that the AWS SDK looks nothing up. */
    client: {
      endpoint: `http://${LOOPBACK}:${port}`,
      region: "us-east-1",
      defaultsMode: "standard" as const,
      forcePathStyle: true,
      credentials,
    },
    async stop() {
      await server.end("SIGKILL");
      await rm(home, { recursive: true });
    },
  };
}
