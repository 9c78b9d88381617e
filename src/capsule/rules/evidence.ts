// Evidence is bound to the content of a change, never to a time: clones and checkouts reset file times.
import { createHash } from "node:crypto";
import { patch } from "../files/changes.js";
import { problem, type Problem } from "../problem.js";
import { command, turnOf, type Work } from "./work.js";

/** Gives the digest of a result on this turn's change. Line numbers are left out, so that a clean rebase keeps it. */
export async function digester(work: Work): Promise<(command: string, exitCode: number) => string> {
  const { repo, standing, view, changes } = work;
  const paths = changes.map(({ path }) => path);
  const text = await patch(repo, standing.base, view.tree, paths, ["-U3", "--full-index"]);
  const change = createHash("sha256")
    .update(text.replace(/(?<=\n)(@@ [^\n]*|index [^\n]*(?=\n--- ))/g, ""))
    .digest("hex");
  return (run, exitCode) => {
    const facts = [standing.capsule.task_id, turnOf(standing.capsule), change, run, exitCode];
    return `sha256:${createHash("sha256").update(JSON.stringify(facts)).digest("hex").slice(0, 24)}`;
  };
}

export async function evidenceProblems(work: Work): Promise<Problem[]> {
  const { standing, source } = work;
  const commands = Object.entries(standing.role.done);
  if (commands.length === 0) return [];
  const digest = await digester(work);
  const rerun = command(source.file, "check", "--run");
  return commands.flatMap(([name, run]) => {
    const index = source.value.evidence.findLastIndex(
      (each) => each.role === standing.capsule.current_role && each.name === name,
    );
    const found = source.value.evidence[index];
    const place = source.at("evidence", index);
    if (!found) return problem("evidence", place, `There is no evidence for "${name}" (${run}).`, `Run ${rerun}.`);
    if (found.digest !== digest(run, found.exit_code)) {
      return problem(
        "stale",
        place,
        `The evidence for "${name}" is older than the change, or was edited.`,
        `Run ${rerun}.`,
      );
    }
    if (found.exit_code === 0) return [];
    return problem(
      "failed",
      place,
      `"${name}" (${run}) failed with exit code ${found.exit_code}.`,
      `Mend the cause, then run ${rerun}.`,
    );
  });
}
