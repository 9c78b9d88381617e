// From what the user typed to a capsule's path.
import { existsSync, realpathSync, statSync } from "node:fs";
import { isAbsolute, join, relative, resolve, sep } from "node:path";
import { FOLDER } from "./files/capsule.js";
import { listFiles, type Repo } from "./files/git.js";
import { readCapsule } from "./files/read.js";
import { attempt, CapsuleError, fail } from "./problem.js";
import { some } from "./words.js";

export const CAPSULE_PATHSPECS = ["yaml", "yml", "md"].map((ending) => `:(glob)${FOLDER}/*/capsule.${ending}`);

export function listCapsules(repo: Repo): Promise<string[]> {
  return listFiles(repo, ...CAPSULE_PATHSPECS);
}

/** Capsules that are not done, those that cannot be read included. */
export async function listOpenCapsules(repo: Repo): Promise<string[]> {
  const open = [];
  for (const file of await listCapsules(repo)) {
    const source = await attempt(() => readCapsule(repo, file));
    if (source instanceof CapsuleError || source.value.status !== "done") open.push(file);
  }
  return open;
}

function idOf(file: string): string {
  return (file.split("/")[1] ?? file).normalize();
}

/** `task` is an id, or the path of a capsule or its folder. */
export async function findCapsule(repo: Repo, task: string, cwd = repo.root): Promise<string | undefined> {
  const all = await listCapsules(repo);
  const path = resolve(cwd, task);
  const found = all.filter((file) => idOf(file) === task.normalize() || join(repo.root, file, "..") === path);
  if (found.length > 1)
    fail("task", { file: found[0] ?? task }, `The task has several capsules: ${some(found)}.`, "Keep one.");
  if (found[0] || !existsSync(path) || !statSync(path).isFile()) return found[0];
  const file = relative(repo.root, realpathSync(path));
  if (file.split(sep)[0] === ".." || isAbsolute(file)) {
    fail(
      "task",
      { file: task },
      "The capsule is outside this repository.",
      "Run the command in the capsule's repository.",
    );
  }
  return file.split(sep).join("/");
}

/** With no `task`, the only one that is open. */
export async function locate(repo: Repo, task: string | undefined, cwd = repo.root): Promise<string> {
  const named = task === undefined ? undefined : await findCapsule(repo, task, cwd);
  if (named) return named;
  const all = await listCapsules(repo);
  const open = await listOpenCapsules(repo);
  const choices = open.length > 0 ? open : all;
  if (task === undefined && choices.length === 1 && choices[0]) return choices[0];
  const place = { file: FOLDER };
  if (all.length === 0) fail("task", place, "There is no capsule yet.", 'Run `stateline capsule new <task> "<goal>"`.');
  fail(
    "task",
    place,
    task === undefined ? "There are several tasks." : `There is no task "${task}".`,
    `Name one of: ${some(choices.map(idOf), 20)}.`,
  );
}
