// What every rule is given.
import { shellQuote } from "../../util/text.js";
import type { Capsule } from "../files/capsule.js";
import type { Change, View } from "../files/changes.js";
import type { Repo } from "../files/git.js";
import type { Source } from "../files/source.js";
import { DONE, findRole, type FullPipeline, type FullRole } from "../pipeline.js";

/** The task as of its last valid log entry. Rules come from here, so that editing them gains a role nothing. */
export interface Standing {
  /** The commit of that entry, and the capsule in it. */
  commit: string;
  capsule: Capsule;
  /** The commit at which the current role's turn began, and the pipeline in it. */
  base: string;
  pipeline: FullPipeline;
  role: FullRole;
}

/** One role's turn, up to a commit or the working copy. */
export interface Work {
  repo: Repo;
  standing: Standing;
  view: View;
  /** The capsule as it is in the view. */
  source: Source<Capsule>;
  /** This turn's changes, without the capsule. */
  changes: Change[];
  /** The commit before any of the task's work, and the task's own commits. */
  origin: string;
  own: Set<string>;
}

/** The pipeline's artifacts, and over them the capsule's. */
export function artifactsOf(
  pipeline: FullPipeline,
  capsule: Pick<Capsule, "task_id" | "artifacts">,
): Record<string, string> {
  const paths = Object.entries({ ...pipeline.artifacts, ...capsule.artifacts });
  return Object.fromEntries(paths.map(([name, path]) => [name, path.replaceAll("{task}", capsule.task_id)]));
}

export type Position = Pick<Capsule, "stage" | "current_role" | "next_role" | "status">;

/** Where a task stands once `from` has handed it to `to`. */
export function positionAt(pipeline: FullPipeline, from: string, to: string): Position {
  const role = findRole(pipeline, to);
  if (!role) return { stage: DONE, current_role: from, next_role: null, status: "done" };
  return { stage: role.stage ?? to, current_role: to, next_role: role.next[0] ?? null, status: "active" };
}

/** The log's length when the current turn began. */
export function turnOf({ log }: Capsule): number {
  return log.findLastIndex(({ event }) => event === "handoff" || event === "accept") + 1;
}

/** A command line for the capsule in `file`, to print in a next step. */
export function command(file: string, verb: string, rest = ""): string {
  const task = /^capsules\/([^/]+)\/capsule\.\w+$/.exec(file)?.[1] ?? file;
  return `\`stateline capsule ${verb} ${shellQuote(task)}${rest && ` ${rest}`}\``;
}

export function orAccept(file: string): string {
  return `If a person means it, they run ${command(file, "accept", '--reason "..."')}.`;
}
