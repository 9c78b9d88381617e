// Everything that adds to a capsule's log. Each entry is one commit.
import { join } from "node:path";
import { proposedTarget, stoppedProblem } from "./check.js";
import type { Capsule, Entry } from "./files/capsule.js";
import { edit, type Edits } from "./files/edit.js";
import { commit, git, only, refuseMidMerge, tryGit, type Repo } from "./files/git.js";
import { readCapsule, readPipeline } from "./files/read.js";
import type { Source } from "./files/source.js";
import { writeAtomic } from "./files/text.js";
import { DONE, findRole } from "./pipeline.js";
import { CapsuleError, fail, type Problem } from "./problem.js";
import { prove, type ProveOptions } from "./prove.js";
import { handoffProblems, keptProblems } from "./rules/handoff.js";
import { stopProblems } from "./rules/stops.js";
import { command, positionAt } from "./rules/work.js";
import { loadTask, type Task } from "./task.js";
import { oneLine } from "./words.js";

export interface Author {
  /** Git's `user.name` if left out. */
  by?: string;
  /** A call that repeats a recorded key changes nothing. */
  key?: string;
}

export interface Handoff extends Author, ProveOptions {
  /** The capsule's `next_role` if left out. */
  to?: string;
  /** Needed to send the task back. */
  reason?: string;
  nextAction?: string;
  decisions?: string[];
  risks?: string[];
  /** Open risks that no longer hold, by their text. */
  closedRisks?: string[];
}

function refuse(problems: Problem[]): void {
  if (problems.length > 0) throw new CapsuleError(...problems);
}

function tidy(text: string | undefined): string | undefined {
  return text?.replace(/\r\n?/g, "\n").trim() || undefined;
}

function commitEntry(
  repo: Repo,
  source: Source<Capsule>,
  { event, from, to }: Pick<Entry, "event" | "from" | "to">,
): Promise<void> {
  const subject = {
    handoff: to === DONE ? `Finish as ${from}` : `Hand from ${from} to ${to}`,
    stop: `Stop at ${from} for a person`,
    resume: `Resume at ${to}`,
    accept: `Accept the work as it stands, at ${to}`,
  }[event];
  const paths = event === "stop" || event === "resume" ? [source.file] : undefined;
  return commit(repo, source.file, oneLine(`${source.value.task_id}: ${subject}`), paths);
}

/** Writes the entry and commits it. If that fails, the capsule is put back as it was. */
async function record(repo: Repo, source: Source<Capsule>, draft: Omit<Entry, "at">, edits: Edits): Promise<Task> {
  const { file } = source;
  if (!(await readCapsule(repo, file)).bytes.equals(source.bytes)) {
    fail("busy", { file }, "The capsule changed while this command ran.", "Run the command again.");
  }
  const by = tidy(draft.by ?? (await tryGit(repo.root, ["config", "user.name"])).stdout.toString());
  const { event, from, to, ...rest } = draft;
  const entry = { event, from, to, at: new Date().toISOString(), ...rest, by };
  const path = join(repo.root, file);
  await writeAtomic(path, edit(source, { ...edits, lists: { ...edits.lists, log: { add: [entry] } } }));

  let committed = false;
  try {
    await readCapsule(repo, file);
    await commitEntry(repo, source, entry);
    committed = true;
    const task = await loadTask(repo, file);
    if (task.faults.length > 0) {
      fail(
        "busy",
        { file },
        "Files changed while they were committed, perhaps by a git hook. The commit was taken back.",
        "Run the command again.",
      );
    }
    return task;
  } catch (error) {
    if (committed) await git(repo, ["reset", "-q", "--soft", "HEAD^"]);
    await writeAtomic(path, source.bytes);
    await tryGit(repo.root, ["reset", "-q", ...only(file)]);
    throw error;
  }
}

/** Loads a task and throws if its log is invalid. First it commits any entry whose writer was interrupted. */
export async function loadVerified(repo: Repo, file: string): Promise<{ task: Task; recovered: boolean }> {
  refuseMidMerge(repo);
  const task = await loadTask(repo, file);
  refuse(task.faults);
  const entry = task.source.value.log.at(-1);
  if (!task.pending || !entry) return { task, recovered: false };
  await commitEntry(repo, task.source, entry);
  const after = await loadTask(repo, file);
  refuse(after.faults);
  return { task: after, recovered: true };
}

/** `done` is set when the call has been recorded already, so that repeating it never makes a second entry. */
async function begin(repo: Repo, file: string, { key }: Author): Promise<{ task: Task; done: boolean }> {
  const { task, recovered } = await loadVerified(repo, file);
  return { task, done: key === undefined ? recovered : task.source.value.log.some((entry) => entry.key === key) };
}

function requireActive(task: Task): void {
  const { source } = task;
  if (source.value.status === "stopped") refuse([stoppedProblem(task)]);
  if (source.value.status === "done") {
    fail(
      "transition",
      source.at("status"),
      "The task is done.",
      `To reopen it, run ${command(source.file, "accept", '--to <role> --reason "..."')}.`,
    );
  }
}

function requireOpen(source: Source<Capsule>, risks: string[] = []): void {
  const open = source.value.open_risks;
  const unknown = risks.find((risk) => !open.includes(tidy(risk) ?? ""));
  if (unknown === undefined) return;
  const listed = open.map((risk) => JSON.stringify(risk)).join(", ");
  const next = listed ? `Give the exact text of one of: ${listed}.` : "Leave it out: the task has no open risks.";
  fail("field", source.at("open_risks"), `There is no open risk "${unknown}".`, next);
}

function notes({ decisions, open_risks }: Capsule, handoff: Handoff): Edits["lists"] {
  const fresh = (texts: string[] = [], old: string[]): string[] =>
    [...new Set(texts.flatMap((text) => tidy(text) ?? []))].filter((text) => !old.includes(text));
  const closed = (handoff.closedRisks ?? []).map(tidy);
  return {
    decisions: { add: fresh(handoff.decisions, decisions) },
    open_risks: {
      add: fresh(handoff.risks, open_risks),
      drop: open_risks.flatMap((risk, index) => (closed.includes(risk) ? [index] : [])),
    },
  };
}

function recordStop(task: Task, reasons: string[], handoff: Handoff): Promise<Task> {
  const { repo, source } = task;
  const role = source.value.current_role;
  const entry = { event: "stop", from: role, to: role, reasons, by: handoff.by, key: handoff.key } as const;
  return record(repo, source, entry, { set: { status: "stopped" }, lists: notes(source.value, handoff) });
}

/** Hands the task on, or stops it if a stop condition is met. Anything else that is wrong throws a `CapsuleError`. */
export async function advance(repo: Repo, file: string, handoff: Handoff = {}): Promise<Task> {
  const begun = await begin(repo, file, handoff);
  let { task } = begun;
  if (begun.done) return task;
  requireActive(task);
  const { pipeline, role, capsule } = task.standing;
  const to = handoff.to ?? proposedTarget(task);
  const note = tidy(handoff.reason);
  const back = role.back.includes(to);
  if (back && !note)
    fail(
      "transition",
      task.source.at("next_role"),
      `The ${to} must be told why the task comes back.`,
      'Add --reason "...".',
    );
  requireOpen(task.source, handoff.closedRisks);
  refuse(await handoffProblems(task, to));
  // A stop comes before any command, since the guarded change may be to what the commands do.
  if (!back && stopProblems(task, to).length === 0) {
    const proved = await prove(task, handoff);
    if (proved.task !== task)
      refuse([...proved.task.faults, ...(await handoffProblems(proved.task, to)), ...proved.problems]);
    task = proved.task;
  }
  const stops = stopProblems(task, to).map(({ message }) => message);
  if (stops.length > 0) return recordStop(task, stops, handoff);

  // A `next_action` that the role wrote into the capsule is meant for the next role.
  const written = task.source.value.next_action === capsule.next_action ? undefined : task.source.value.next_action;
  const usual = back ? note : findRole(pipeline, to)?.instruction;
  const nextAction = tidy(handoff.nextAction) ?? written ?? usual ?? "Nothing: the task is done.";
  const from = capsule.current_role;
  const set = { ...positionAt(pipeline, from, to), next_action: nextAction };
  return record(
    repo,
    task.source,
    { event: "handoff", from, to, note, by: handoff.by, key: handoff.key },
    { set, lists: notes(task.source.value, handoff) },
  );
}

function requireReason(file: string, reason: string): string {
  return tidy(reason) ?? fail("field", { file }, "The reason is empty.", "Say why, for those who come next.");
}

/** Stops the task for a person. The role's unfinished work stays in the working copy. */
export async function stop(repo: Repo, file: string, reason: string, handoff: Handoff = {}): Promise<Task> {
  const { task, done } = await begin(repo, file, handoff);
  if (done) return task;
  requireActive(task);
  refuse(keptProblems(task));
  return recordStop(task, [requireReason(file, reason)], handoff);
}

/** A person lets a stopped task go on. Their reason joins the decisions. */
export async function resume(repo: Repo, file: string, reason: string, author: Author = {}): Promise<Task> {
  const { task, done } = await begin(repo, file, author);
  if (done) return task;
  const { source } = task;
  const { status, current_role: role } = source.value;
  if (status !== "stopped")
    fail("transition", source.at("status"), `The task is ${status}, not stopped.`, `See ${command(file, "next")}.`);
  refuse(keptProblems(task));
  const note = requireReason(file, reason);
  const edits = { set: { status: "active" }, lists: notes(source.value, { decisions: [note] }) };
  return record(repo, source, { event: "resume", from: role, to: role, note, ...author }, edits);
}

/** A person commits the working copy unchecked, and a new turn starts from there. */
export async function accept(
  repo: Repo,
  file: string,
  reason: string,
  options: { to?: string; by?: string } = {},
): Promise<Task> {
  refuseMidMerge(repo);
  const source = await readCapsule(repo, file);
  const pipeline = await readPipeline(repo, source.value.pipeline);
  const { current_role: from, status } = source.value;
  const to = options.to ?? (status === "done" ? DONE : from);
  const role = findRole(pipeline, to === DONE ? from : to);
  if (!role) {
    const choices = [...Object.keys(pipeline.roles), DONE].join(", ");
    fail(
      "field",
      source.at("current_role"),
      `The pipeline has no role "${to === DONE ? from : to}".`,
      `Give --to one of: ${choices}.`,
    );
  }
  const note = requireReason(file, reason);
  const stays = to === from && status !== "done";
  const set = {
    ...positionAt(pipeline, from, to),
    ...(stays ? {} : { next_action: to === DONE ? "Nothing: the task is done." : note }),
  };
  return record(repo, source, { event: "accept", from, to, note, by: options.by }, { set });
}
