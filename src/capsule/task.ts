// Finds where a task stands by judging each commit of its capsule again. Nothing in the file is taken on trust, and
// no commit id is stored, so clones and rebases give the same answer.
import { isDeepStrictEqual } from "node:util";
import { LRUCache } from "lru-cache";
import { shellQuote } from "../util/text.js";
import type { Capsule } from "./files/capsule.js";
import { descendants, diff, ownChanges, type View } from "./files/changes.js";
import { fields, git, resolveCommit, TRAILER, workingTree, type Repo } from "./files/git.js";
import { readCapsule, readPipeline, versionsOf, type Version } from "./files/read.js";
import type { Source } from "./files/source.js";
import { findRole, type FullPipeline, type FullRole } from "./pipeline.js";
import { attempt, CapsuleError, fail, problem, type Problem } from "./problem.js";
import { entryProblems, positionProblems } from "./rules/handoff.js";
import { command, orAccept, positionAt, type Standing, type Work } from "./rules/work.js";

export interface Task extends Work {
  /** What is invalid in the capsule's log or position. */
  faults: Problem[];
  /** The log ends with a valid entry that has no commit: its writer was interrupted. */
  pending: boolean;
  /** Another task has made a commit since this one's last. */
  overtaken: boolean;
}

/** The contract of the capsule's current role. */
function roleOf(source: Source<Capsule>, pipeline: FullPipeline): FullRole {
  const { current_role: name, stage, status } = source.value;
  const role = findRole(pipeline, name);
  if (!role)
    fail(
      "field",
      source.at("current_role"),
      `The pipeline has no role "${name}".`,
      `Use one of: ${Object.keys(pipeline.roles).join(", ")}.`,
    );
  const expected = positionAt(pipeline, name, name).stage;
  if (status !== "done" && stage !== expected) {
    fail(
      "field",
      source.at("stage"),
      `The ${name} works in the stage "${expected}", not "${stage}".`,
      `Set \`stage\` to "${expected}".`,
    );
  }
  return role;
}

async function turnAt(repo: Repo, commit: string, source: Source<Capsule>): Promise<Standing> {
  const pipeline = await readPipeline(repo, source.value.pipeline, commit);
  return { commit, base: commit, capsule: source.value, pipeline, role: roleOf(source, pipeline) };
}

async function refuseShallow(repo: Repo, file: string, first: string): Promise<void> {
  if ((await git(repo, ["rev-parse", "--is-shallow-repository"])) !== "true") return;
  if (await resolveCommit(repo, `${first}^`)) return;
  const next = "Run `git fetch --unshallow`. In GitHub Actions, give actions/checkout `fetch-depth: 0`.";
  fail("history", { file }, "This shallow clone lacks the task's history.", next);
}

/** The capsule's committed versions, from the first that fits its pipeline. */
async function findStart(repo: Repo, current: Source<Capsule>): Promise<{ start: Standing; later: Version[] }> {
  const { file } = current;
  const versions = await versionsOf(repo, file);
  if (versions[0]) await refuseShallow(repo, file, versions[0].commit);
  for (const [index, { commit, source }] of versions.entries()) {
    const start = await attempt(() => turnAt(repo, commit, source));
    if (!(start instanceof CapsuleError)) return { start, later: versions.slice(index + 1) };
  }
  roleOf(current, await readPipeline(repo, current.value.pipeline));
  const next = `Run ${command(file, "accept", '--reason "Start"')}, which commits the working copy.`;
  fail(
    "history",
    { file },
    "No commit holds this capsule with its pipeline, so there is nothing to compare with.",
    next,
  );
}

/** Whether work was added to the commit that `capsule new` made. It then counts as the first role's. */
async function wasAmended(repo: Repo, file: string, { commit, capsule }: Standing): Promise<boolean> {
  const format = `--format=%(trailers:key=${TRAILER},valueonly)`;
  const [trailer = "", ...paths] = fields(await git(repo, ["diff-tree", "-r", "-z", "--name-only", format, commit]));
  return trailer.trim() === file && paths.some((path) => ![file, capsule.pipeline].includes(path.replace(/^\n/, "")));
}

/** How a log has grown since its last valid version. */
function growth(old: Capsule, now: Capsule): "same" | "accepted" | "one" | "other" {
  if (isDeepStrictEqual(old.log, now.log)) return "same";
  const last = now.log.at(-1);
  if (last?.event === "accept" && !old.log.some((entry) => isDeepStrictEqual(entry, last))) return "accepted";
  return isDeepStrictEqual(old.log, now.log.slice(0, -1)) ? "one" : "other";
}

/** Commits never change, so a step between two of them is judged once in a process. */
const validSteps = new LRUCache<string, true>({ max: 1000 });

export async function loadTask(repo: Repo, file: string): Promise<Task> {
  const current = await readCapsule(repo, file);
  const { start, later } = await findStart(repo, current);
  const after = await descendants(repo, start.commit, file);
  const own = new Set([start.commit, ...[...after].filter(([, { foreign }]) => !foreign).map(([commit]) => commit)]);
  // A capsule that arrives under way was squashed or moved, and its first commit holds work.
  const midway = start.capsule.log.length > 0 || start.capsule.status === "done";
  const amended = !midway && (await wasAmended(repo, file, start));
  const origin = ((midway || amended) && (await resolveCommit(repo, `${start.commit}^`))) || start.commit;

  let standing = amended ? { ...start, base: origin } : start;
  let unproven = midway && start.capsule.log.at(-1)?.event !== "accept";
  let rejected: Problem[] = [];
  const workAt = async (view: View, source: Source<Capsule>): Promise<Work> => {
    const skipped = [file];
    if (amended && standing.base === origin) {
      const since = await diff(repo, start.commit, view.tree);
      if (!since.some(({ path }) => path === start.capsule.pipeline)) skipped.push(start.capsule.pipeline);
    }
    const changes = (await ownChanges(repo, standing.base, view, own)).filter(({ path }) => !skipped.includes(path));
    return { repo, standing, view, source, changes, origin, own };
  };

  for (const { commit, source } of later) {
    const grown = growth(standing.capsule, source.value);
    const entry = source.value.log.at(-1);
    if (grown === "same") rejected = [];
    if (grown === "same" || grown === "other" || !entry) continue;
    const pair = [repo.root, file, standing.commit, commit].join("\0");
    const known = grown === "accepted" || validSteps.has(pair);
    rejected = known ? [] : await entryProblems(await workAt({ head: commit, tree: commit }, source), entry);
    if (rejected.length > 0) continue;
    validSteps.set(pair, true);
    const newTurn = entry.event === "handoff" || entry.event === "accept";
    const next = newTurn
      ? await attempt(() => turnAt(repo, commit, source))
      : { ...standing, commit, capsule: source.value };
    if (next instanceof CapsuleError) rejected = next.problems;
    else standing = next;
    if (grown === "accepted") unproven = false;
  }

  const head = await git(repo, ["rev-parse", "HEAD"]);
  const work = await workAt({ head, tree: await workingTree(repo) }, current);
  const grown = growth(standing.capsule, current.value);
  const entry = current.value.log.at(-1);
  const uncommitted = !isDeepStrictEqual((later.at(-1)?.source.value ?? start.capsule).log, current.value.log);
  if (grown === "one" && entry && uncommitted) rejected = await entryProblems(work, entry);
  const pending = grown === "one" && uncommitted && rejected.length === 0;

  const faults: Problem[] = [];
  if (unproven) {
    const message =
      "The capsule's first commit finds it under way, so its handoffs cannot be checked. Was it squashed or moved?";
    faults.push(problem("history", current.at("log"), message, `Restore the commits. ${orAccept(file)}`));
  } else if (grown === "same") {
    faults.push(...positionProblems(work, standing.capsule));
  } else if (!pending) {
    const next = `Restore the capsule with \`git checkout ${standing.commit.slice(0, 10)} -- ${shellQuote(file)}\`, and go on from there. ${orAccept(file)}`;
    const message = `The log does not follow from the last valid commit, where the task was with the ${standing.capsule.current_role}.`;
    faults.push(problem("transition", current.at("log", standing.capsule.log.length), message, next), ...rejected);
  }

  const newestFirst = [...after];
  const overtaken = newestFirst
    .slice(
      0,
      Math.max(
        0,
        newestFirst.findIndex(([commit]) => commit === standing.commit),
      ),
    )
    .some(([, { foreign }]) => foreign);
  return { ...work, faults, pending, overtaken };
}
