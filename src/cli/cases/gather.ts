// Finds runs on Temporal, and makes a case of each.
import { RunNotFoundError, type Client, type RunSummary } from "../../client.js";
import { readDecisions } from "../../client/decisions.js";
import type { Link } from "../../client/link.js";
import { isWithin, listBegun, type Period } from "../../client/list.js";
import { linkOf } from "../../client/past.js";
import type { Case } from "../../testing/cases/case.js";
import { caseOf, withStoredFiles, type Decided } from "../../testing/cases/record.js";
import { own } from "../../util/json.js";

const AT_ONCE = 6;

export interface Filter extends Period {
  agent?: string;
  outcome?: string[];
  /** The run, or a child, has been in one of these. */
  state?: string[];
  memo?: Record<string, string>;
}

/** Why a run makes no case. */
export const WHY_SKIPPED = {
  child: "a child is part of its root's case. Take the root.",
  fork: "a fork has no start of its own. Take the original.",
  gone: "Temporal no longer keeps the whole history. Take a newer run.",
  unstarted: "no worker has taken it up yet.",
  filtered: "it does not fit the filters.",
};
export type Skipped = keyof typeof WHY_SKIPPED;
export type Found = Case | { skipped: Skipped; id: string };

/** The runs with these ids, or with none all that the server lists. Only a few are in memory at a time. */
export async function* gatherCases(client: Client, ids: string[], filter: Filter): AsyncIterable<Found> {
  const reading: Promise<Found>[] = [];
  async function* drain(keep: number): AsyncIterable<Found> {
    while (reading.length > keep) yield reading.shift()!;
  }
  for await (const id of ids.length > 0 ? new Set(ids) : listed(client, filter)) {
    const pending = read(client, id, filter).catch((error: unknown): Found => {
      if (error instanceof RunNotFoundError && !ids.includes(id)) return { skipped: "gone", id };
      throw error;
    });
    // Its failure is thrown when its turn comes.
    pending.catch(() => undefined);
    reading.push(pending);
    yield* drain(AT_ONCE - 1);
  }
  yield* drain(0);
}

async function* listed(client: Client, filter: Filter): AsyncIterable<string> {
  const [{ agent, since, until }, tenant] = [filter, own(filter.memo, "tenant")];
  for await (const run of listBegun(linkOf(client), { agent, since, until, ...(tenant && { tenant }) }))
    if (fits(run, filter) && hasMemo(run.memo, filter)) yield run.id;
}

function fits(run: Pick<RunSummary, "agent" | "startedAt"> & { outcome?: string }, filter: Filter): boolean {
  const { agent = run.agent, outcome } = filter;
  return agent === run.agent && isWithin(filter, run.startedAt) && (outcome?.includes(run.outcome ?? "open") ?? true);
}

function hasMemo(memo: RunSummary["memo"], filter: Filter): boolean {
  return Object.entries(filter.memo ?? {}).every(([key, value]) => own(memo, key) === value);
}

async function read(client: Client, id: string, filter: Filter): Promise<Found> {
  const decisions: Decided[] = [];
  for await (const decided of familyOf(linkOf(client), id)) {
    if (decisions.push(decided) > 1) continue;
    const { event, state } = decided;
    if (event.type !== "start") return { skipped: event.type === "fork" ? "fork" : "gone", id };
    if (state.snapshot.self.parent !== undefined) return { skipped: "child", id };
    if (!hasMemo(state.snapshot.memo ?? event.memo, filter)) return { skipped: "filtered", id };
  }
  if (decisions.length === 0) return { skipped: "unstarted", id };
  const visited = decisions.flatMap(({ decision }) => decision.trace ?? []).map(({ state }) => state);
  const found = caseOf(decisions);
  const isWanted =
    fits({ agent: found.agent!, startedAt: found.startedAt!, outcome: found.ends?.outcome ?? "completed" }, filter) &&
    (filter.state?.some((state) => visited.includes(state)) ?? true);
  return isWanted ? withStoredFiles(found, (file) => client.get(id).loadFile(file)) : { skipped: "filtered", id };
}

async function* familyOf(link: Link, id: string): AsyncIterable<Decided> {
  const children: string[] = [];
  for await (const decided of readDecisions(link, id)) {
    yield decided;
    for (const command of decided.decision.commands ?? [])
      if (command.type === "startChild") children.push(command.run);
  }
  for (const child of children) yield* familyOf(link, child);
}
