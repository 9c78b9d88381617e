// What the page waits for: a change of the project, or of the run that it shows.
import { once } from "node:events";
import type { DevState, Supervisor } from "../dev/supervisor.js";
import type { RunUpdate, Shown } from "./follow.js";

const WAIT_MS = 25_000;

/** A page has one request open for all that changes, since a browser allows six to one server. */
export interface Watch {
  args: { revision: number; follow?: Shown };
  result: { project?: Project; update?: RunUpdate };
}

/** `runsUrl` is where Temporal UI has the runs. */
export type Project = DevState & { runsUrl?: string };

export async function watch(
  supervisor: Supervisor,
  { revision, follow }: Watch["args"],
  runsUrl?: string,
): Promise<Watch["result"]> {
  const project = (): Watch["result"] => ({ project: { ...supervisor.state, runsUrl } });
  if (revision !== supervisor.state.revision) return project();
  const done = new AbortController();
  const timer = setTimeout(() => done.abort(), WAIT_MS).unref();
  const changed = once(supervisor, "change", done).then(project, () => ({}));
  const followed = follow && supervisor.call("follow", follow).then((update) => ({ update: update as RunUpdate }));
  return Promise.race([changed, followed ?? changed]).finally(() => (clearTimeout(timer), done.abort()));
}
