// The code behind `execute`: read-only, with caps on rows, bytes and time.
import { fork, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { implement, ToolError, type Implementation, type ToolContext } from "stateline/worker";
import { sql, sqlLoop, type Table } from "./agent.js";

const CAPS = { maxRows: 5000, maxBytes: 250_000, maxMs: 10_000 };

type Result = Table & { kind: "schema" | "select" };
type Reply = { result: Result } | { error: string };

/** `pathOf` gives a run's SQLite file. The model has no say in it. */
export function sqlTools(pathOf: (run: ToolContext["run"]) => string): Implementation[] {
  const execute = (args: { sql: string }, { run, signal }: ToolContext) => query(pathOf(run), args.sql, { signal });
  return [implement(sql, { execute }), implement(sqlLoop, { execute })];
}

const idle: ChildProcess[] = [];

export async function query(
  path: string,
  statement: string,
  options: Partial<typeof CAPS> & { signal?: AbortSignal } = {},
): Promise<Result> {
  const { signal, maxMs, ...caps } = { ...CAPS, ...options };
  const reader = idle.splice(0, 1).find(({ connected }) => connected) ?? startReader();
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), maxMs);
  let reply: Reply;
  try {
    reader.send({ path, sql: statement, ...caps });
    [reply] = await once(reader, "message", {
      signal: AbortSignal.any(signal ? [late.signal, signal] : [late.signal]),
    });
    idle.push(reader);
  } catch (error) {
    reader.kill("SIGKILL");
    throw late.signal.aborted ? new ToolError(`The query took more than ${maxMs} ms. Write a cheaper one.`) : error;
  } finally {
    clearTimeout(timer);
  }
  if ("error" in reply) throw new ToolError(reply.error);
  return reply.result;
}

/** It keeps nothing alive, and ends with this process. */
function startReader(): ChildProcess {
  const reader = fork(new URL("./reader.js", import.meta.url), { execArgv: [], stdio: "ignore" });
  reader.unref();
  reader.channel?.unref();
  return reader;
}
