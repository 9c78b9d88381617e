// A real PostgreSQL server on loopback, from conda-forge.
import { execFile } from "node:child_process";
import { chmod, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import pg from "pg";
import { freePort, LOOPBACK, spawnServer } from "../../src/testing/temporal-process.js";
import { findProgram } from "./conda.js";

const run = promisify(execFile);
/** PostgreSQL refuses to run as root. It then runs as nobody, who cannot read root's cache. */
const isRoot = process.getuid?.() === 0;
const AS_NOBODY = isRoot ? ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] : [];

export const findPostgres = () => findProgram("postgresql", "postgres", isRoot ? "/var/cache" : undefined);

export async function startPostgres(programs: string, flags: string[] = []) {
  const home = await mkdtemp(join(isRoot ? "/tmp" : tmpdir(), "stateline-pg-"));
  if (isRoot) await chmod(home, 0o777);
  const [data, port] = [join(home, "data"), await freePort()];
  const command = (name: string, ...args: string[]) => {
    const [program, ...rest] = [...AS_NOBODY, join(programs, name), "-D", data, ...args];
    return [program!, rest] as const;
  };
  await run(...command("initdb", "-U", "test", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"), { cwd: home });
  const pool = new pg.Pool({ host: LOOPBACK, port, user: "test", database: "postgres", password: "", ssl: false });
  pool.on("error", () => undefined);
  async function launch() {
    const args = ["-h", LOOPBACK, "-p", String(port), "-k", home, ...flags];
    const launched = await spawnServer(...command("postgres", ...args), [port]);
    // The port opens before the server takes queries.
    for (
      let tries = 0;
      !(await pool.query("SELECT 1").catch((error) => (++tries > 2400 ? Promise.reject(error) : undefined)));
    )
      await new Promise((resolve) => setTimeout(resolve, 50));
    return launched;
  }
  let server = await launch();
  return {
    pool,
    port,
    pid: () => server.pid,
    /** Ends the server with SIGKILL, and waits until it has recovered. */
    async restart() {
      await server.end("SIGKILL");
      server = await launch();
    },
    async stop() {
      await pool.end();
      await server.end("SIGTERM");
      await rm(home, { recursive: true });
    },
  };
}
