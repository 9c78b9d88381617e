// All that a role needs for its turn. People, coding agents and the runtime's models get the same text.
import type { Capsule } from "./files/capsule.js";
import { TESTS } from "./pipeline.js";
import { describeStop } from "./rules/stops.js";
import { artifactsOf, command, turnOf, type Work } from "./rules/work.js";

export interface Briefing extends Pick<
  Capsule,
  "task_id" | "goal" | "stage" | "status" | "next_action" | "decisions" | "open_risks"
> {
  file: string;
  role: string;
  instruction: string;
  /** How the task came to this role. */
  handoff?: { from: string; back: boolean; note?: string };
  /** Why it is stopped. */
  stopped?: string[];
  tools: string[];
  inputs: Record<string, string>;
  outputs: Record<string, string>;
  paths: string[];
  /** The files changed so far in this turn. */
  changed: string[];
  done: string[];
  stop_conditions: string[];
  next: string[];
  back: string[];
}

function doneCriteria({ standing: { pipeline, role } }: Work): string[] {
  const commands = Object.entries(role.done).map(([name, run]) => `The command "${name}" passes: ${run}`);
  if (!pipeline.requirements) return commands;
  const { artifact, prefix, tests } = pipeline.requirements;
  const listed = `Each requirement in the ${artifact} starts a line with its id, as in "- ${prefix}1: ...".`;
  const links = role.links.map((target) => {
    const place =
      target === TESTS && tests.length > 0 ? `a test that this task adds (${tests.join(", ")})` : `the ${target}`;
    return `Each requirement's id (${prefix}1, ${prefix}2, ...) is named in ${place}.`;
  });
  return [...(role.outputs.includes(artifact) ? [listed] : []), ...links, ...commands];
}

export function brief(work: Work): Briefing {
  const { pipeline, role, capsule } = work.standing;
  const { task_id, goal, stage, status, next_action, decisions, open_risks, stop_conditions } = work.source.value;
  const artifacts = artifactsOf(pipeline, capsule);
  const pick = (names: string[]): Record<string, string> =>
    Object.fromEntries(names.map((name) => [name, artifacts[name] ?? name]));
  const entry = capsule.log[turnOf(capsule) - 1];
  return {
    file: work.source.file,
    task_id,
    goal,
    stage,
    status,
    role: capsule.current_role,
    instruction: role.instruction,
    next_action,
    handoff:
      entry?.event === "handoff"
        ? { from: entry.from, back: !!pipeline.roles[entry.from]?.back.includes(entry.to), note: entry.note }
        : undefined,
    stopped: status === "stopped" ? (capsule.log.at(-1)?.reasons ?? [next_action]) : undefined,
    tools: role.tools,
    inputs: pick(role.inputs),
    outputs: pick(role.outputs),
    paths: role.paths,
    changed: work.changes.map(({ path }) => path),
    done: doneCriteria(work),
    decisions,
    open_risks,
    stop_conditions: stop_conditions.map(describeStop),
    next: role.next,
    back: role.back,
  };
}

/** Further lines are indented, so that an item's text cannot start a section of its own. */
function section(title: string, items: (string | undefined)[]): string[] {
  const lines = items.flatMap((item) => (item ? `- ${item.replaceAll("\n", "\n  ")}` : []));
  return lines.length > 0 ? [`## ${title}\n${lines.join("\n")}`] : [];
}

/** Markdown, without the way to hand over, which differs between the files and the runtime. */
export function formatBriefing(briefing: Briefing): string {
  const { handoff, instruction, changed } = briefing;
  const named = (artifacts: Record<string, string>): string[] =>
    Object.entries(artifacts).map(([name, path]) => `${name}: ${path}`);
  return [
    `# Task ${briefing.task_id}: you are the ${briefing.role}`,
    instruction,
    ...section("Goal", [briefing.goal]),
    ...section(`${handoff?.back ? "Sent back by" : "From"} the ${handoff?.from}`, [handoff?.note]),
    ...section("Next action", [
      [instruction, handoff?.note].includes(briefing.next_action) ? undefined : briefing.next_action,
    ]),
    ...section("Read first", named(briefing.inputs)),
    ...section("Write", named(briefing.outputs)),
    ...section(
      "Other files that you may change",
      briefing.paths.length > 0
        ? [...briefing.paths, "Never another role's artifact, another task or the pipeline."]
        : ["None."],
    ),
    ...section("Changed so far in this turn", [
      ...changed.slice(0, 50),
      changed.length > 50 ? `and ${changed.length - 50} more` : undefined,
    ]),
    ...section("Tools", [briefing.tools.join(", ")]),
    ...section("Done when", briefing.done),
    ...section("Decisions so far", briefing.decisions),
    ...section("Open risks", briefing.open_risks),
    ...section("Stop for a person if", briefing.stop_conditions),
  ].join("\n\n");
}

/** What `capsule next` prints. */
export function formatNext(briefing: Briefing): string {
  const { file, task_id, next, back } = briefing;
  if (briefing.status === "done")
    return [`# Task ${task_id} is done`, ...section("Open risks", briefing.open_risks)].join("\n\n");
  if (briefing.stopped) {
    const resume = `A person decides, then runs ${command(file, "resume", '--reason "..."')}. Until then, do no work on it.`;
    return [`# Task ${task_id} is stopped`, ...section("Why", briefing.stopped), resume].join("\n\n");
  }
  const steps = [
    `See what is left: ${command(file, "check")}`,
    ...next.map((to) => `Finished: ${command(file, "advance", `--to ${to}`)}`),
    ...back.map((to) => `Send back: ${command(file, "advance", `--to ${to} --reason "..."`)}`),
    `Stop: ${command(file, "advance", '--stop "..."')}`,
    'Tell the next role with --decision "...", --risk "..." and --next-action "...". It will not see this conversation.',
  ];
  return [formatBriefing(briefing), ...section("Hand over", steps)].join("\n\n");
}
