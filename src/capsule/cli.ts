// What each `stateline capsule` command does and prints.
import { accept, advance, resume, stop } from "./advance.js";
import { brief, formatNext } from "./briefing.js";
import { check, checkAll, findBase, type Report, stoppedProblem } from "./check.js";
import { create, type NewOptions } from "./create.js";
import { DEFAULT_PIPELINE } from "./files/capsule.js";
import { openRepo, type Repo } from "./files/git.js";
import { locate } from "./locate.js";
import { attempt, CapsuleError, formatProblems, type Problem, problem } from "./problem.js";
import { prove, type ProveOptions } from "./prove.js";
import { keptProblems } from "./rules/handoff.js";
import { stopProblems } from "./rules/stops.js";
import { command, orAccept } from "./rules/work.js";
import { loadTask, type Task } from "./task.js";
import { oneLine, printable, some } from "./words.js";

/** `data` is for --json and `text` for people. An error among the problems makes the exit code 1. */
interface Outcome {
  data: object;
  text: string;
  problems: Problem[];
}

export async function perform(json: boolean | undefined, action: (repo: Repo) => Promise<Outcome>): Promise<void> {
  const result = await attempt(async () => action(await openRepo(process.cwd())));
  const { data, text, problems } =
    result instanceof CapsuleError ? { data: {}, text: "", problems: result.problems } : result;
  const ok = problems.every(({ severity }) => severity !== "error");
  if (!ok) process.exitCode = 1;
  if (json) return console.log(printable(JSON.stringify({ ok, ...data, problems }, null, 2)));
  if (problems.length > 0) console.error(formatProblems(problems));
  if (text) console.log(printable(text));
}

/** Commands run in a process group of their own, which Ctrl-C would not reach. */
async function interruptible<T>(work: (options: ProveOptions) => Promise<T>): Promise<T> {
  const controller = new AbortController();
  const signals = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
  const abort = (signal: NodeJS.Signals): void => {
    controller.abort();
    process.kill(process.pid, signal);
  };
  for (const signal of signals) process.once(signal, abort);
  try {
    return await work({ signal: controller.signal, onCommand: (line) => console.error(oneLine(`Running ${line}`)) });
  } finally {
    for (const signal of signals) process.off(signal, abort);
  }
}

function standing({ task_id, stage, current_role, status }: NonNullable<Report["capsule"]>): string {
  return oneLine(
    status === "done"
      ? `${task_id} is done`
      : `${task_id} is ${status === "stopped" ? "stopped " : ""}with the ${current_role} (${stage})`,
  );
}

function moved(task: Task): Outcome {
  const { file, value } = task.source;
  const { task_id, stage, current_role, next_role, status } = value;
  const { commit } = task.standing;
  const hint = status === "active" ? `\nNext: ${command(file, "next")}` : "";
  return {
    data: { file, task_id, stage, current_role, next_role, status, commit },
    text: `${standing(value)}, as of commit ${commit.slice(0, 10)}.${hint}`,
    problems: [],
  };
}

export async function runNew(repo: Repo, id: string, options: NewOptions): Promise<Outcome> {
  const { file, test } = await create(repo, id, options);
  const task = await loadTask(repo, file);
  const outcome = moved(task);
  const wrote = test === undefined ? [] : [oneLine(`Wrote ${DEFAULT_PIPELINE}, which runs the tests with: ${test}`)];
  const paths = task.changes.map(({ path }) => path);
  const message = `These uncommitted changes will count as the ${task.source.value.current_role}'s: ${some(paths)}.`;
  const dirty = problem(
    "bounds",
    { file: paths[0] ?? file },
    message,
    `Set them aside with \`git stash -u\`. ${orAccept(file)}`,
  );
  return {
    ...outcome,
    text: [...wrote, `Wrote ${file}`, outcome.text].join("\n"),
    problems: paths.length > 0 ? [{ ...dirty, severity: "warning" }] : [],
  };
}

export async function runNext(repo: Repo, name: string | undefined): Promise<Outcome> {
  const task = await loadTask(repo, await locate(repo, name, process.cwd()));
  const problems = task.faults.length > 0 ? task.faults : keptProblems(task);
  if (task.pending) problems.push(...(await check(repo, task.source.file)).problems);
  if (problems.length > 0) throw new CapsuleError(...problems);
  const briefing = brief(task);
  return { data: briefing, text: formatNext(briefing), problems: [] };
}

export interface CheckFlags {
  run?: boolean;
  done?: boolean;
  strict?: boolean;
  base?: string;
}

/** Records evidence, and returns what is wrong with it. Nothing runs for a task that must wait for a person. */
async function gather(repo: Repo, file: string): Promise<Problem[]> {
  const task = await loadTask(repo, file);
  if (
    task.faults.length > 0 ||
    task.pending ||
    task.source.value.status !== "active" ||
    stopProblems(task, "").length > 0
  )
    return [];
  return (await interruptible((options) => prove(task, options))).problems;
}

export async function runCheck(repo: Repo, names: string[], flags: CheckFlags): Promise<Outcome> {
  const options = { base: await findBase(repo, flags.base), done: flags.done, strict: flags.strict };
  const reports = names.length === 0 && !flags.run ? await checkAll(repo, options) : [];
  for (const name of names.length === 0 && flags.run ? [undefined] : names) {
    const file = await locate(repo, name, process.cwd());
    const fresh = flags.run ? await gather(repo, file) : [];
    const report = await check(repo, file, options);
    const others = report.problems.filter(({ code }) => fresh.length === 0 || !["failed", "stale"].includes(code));
    reports.push({ ...report, problems: [...others, ...fresh] });
  }
  const lines = reports.map(({ file, capsule, problems }) => {
    const errors = problems.filter(({ severity }) => severity === "error").length;
    return `${errors > 0 ? "FAIL" : "ok  "} ${capsule ? standing(capsule) : oneLine(file)}${errors > 0 ? `: ${errors} error${errors > 1 ? "s" : ""}` : ""}`;
  });
  return {
    data: { tasks: reports.map(({ file, capsule }) => ({ file, ...capsule })) },
    text: lines.join("\n") || "There are no capsules to check.",
    problems: reports.flatMap(({ problems }) => problems),
  };
}

export interface AdvanceFlags {
  to?: string;
  reason?: string;
  stop?: string;
  nextAction?: string;
  decision?: string[];
  risk?: string[];
  closeRisk?: string[];
  by?: string;
}

export async function runAdvance(repo: Repo, name: string | undefined, flags: AdvanceFlags): Promise<Outcome> {
  const file = await locate(repo, name, process.cwd());
  const { to, reason, nextAction, by } = flags;
  const handoff = {
    to,
    reason,
    nextAction,
    by,
    decisions: flags.decision,
    risks: flags.risk,
    closedRisks: flags.closeRisk,
  };
  if (flags.stop !== undefined) return moved(await stop(repo, file, flags.stop, handoff));
  const task = await interruptible((options) => advance(repo, file, { ...handoff, ...options }));
  return { ...moved(task), problems: task.source.value.status === "stopped" ? [stoppedProblem(task)] : [] };
}

export interface PersonFlags {
  reason: string;
  to?: string;
  by?: string;
}

export async function runResume(repo: Repo, name: string | undefined, { reason, by }: PersonFlags): Promise<Outcome> {
  return moved(await resume(repo, await locate(repo, name, process.cwd()), reason, { by }));
}

export async function runAccept(
  repo: Repo,
  name: string | undefined,
  { reason, to, by }: PersonFlags,
): Promise<Outcome> {
  return moved(await accept(repo, await locate(repo, name, process.cwd()), reason, { to, by }));
}
