// The Markdown on a run's page in Temporal UI. Whatever comes from outside stands in code spans, where no
// character is markup and no address becomes a link. No machine function runs here.
import type { Definition } from "../machine/definition/definition.js";
import type { Approval, Blocked, Usage } from "../machine/definition/types/status.js";
import { statusOf } from "../machine/view/status.js";
import type { Snapshot } from "../machine/format/snapshot.js";
import { kindOf } from "../machine/definition/kinds/kind.js";
import { iso } from "../util/duration.js";
import { own } from "../util/json.js";
import { shellQuote } from "../util/text.js";
import { oneLine } from "./labels.js";

const MAX_APPROVALS = 5;
const MAX_LISTED = 12;
const MAX_TEXT = 600;
const COLUMNS = 56;

/** Makes a `stateline` command from its name, arguments and options. */
type Commands = (name: string, args: string[], options?: string) => string;

export function detailsOf(run: Snapshot, machine: Definition | undefined, namespace: string): string {
  const { id, state, phase, path, usage, approvals, blocked, children, error, replies, inbox, detours, paused } =
    statusOf(run);
  const command: Commands = (name, args, options = "") => {
    const flags = [options, namespace === "default" ? "" : `--namespace ${shellWord(namespace)}`];
    const words = args.map(shellWord);
    const rest = args.some((arg) => arg.startsWith("-")) ? [...flags, "--", ...words] : [...words, ...flags];
    return folded(["stateline", name, ...rest].filter(Boolean));
  };
  const reason = run.ending?.reason;
  return [
    `### ${code(state)} · ${phase.replace("_", phase.startsWith("waiting") ? " for " : " ")}`,
    facts({
      Path: listed(path, " → "),
      Usage: usageOf(usage),
      "Waits for": phase === "waiting_input" && awaited(run, machine),
      "Times out": phase.startsWith("waiting") && run.visit.deadline !== undefined && time(iso(run.visit.deadline)),
      "Last said": phase === "waiting_input" && replies.length > 0 && code(replies.at(-1)!, MAX_TEXT),
      "Goes back to": listed(detours ?? [], ", "),
      "In the inbox": inbox && `${inbox.count}: ${listed([...new Set(inbox.items.map(({ name }) => name))], ", ")}`,
      Children: listed(children, ", "),
      Reason: reason !== undefined && reason !== error?.message && code(reason, MAX_TEXT),
      "Last error": error && `${error.kind} in ${code(error.state)}: ${code(error.message, MAX_TEXT)}`,
    }),
    paused?.by !== undefined &&
      `#### Paused\n\nBy ${code(paused.by)}, at ${time(paused.since)}. To go on, run:\n\n${fenced(command("resume", [id]))}`,
    blocked && blockOf(id, blocked, command),
    ...approvals
      .slice(0, MAX_APPROVALS)
      .map((approval) => (approval.human ? handoverOf(approval, command) : approvalOf(id, approval, command))),
    approvals.length > MAX_APPROVALS &&
      `${approvals.length - MAX_APPROVALS} more approvals are open:\n${fenced(command("status", [id]))}`,
  ]
    .filter(Boolean)
    .join("\n\n");
}

function awaited({ state }: Snapshot, machine: Definition | undefined): string {
  const definition = own(machine?.states, state);
  const names = definition ? (kindOf(definition).awaits?.(definition) ?? []) : ["message"];
  return (
    names.map((name) => (name === "message" ? "a message" : `the event ${code(name)}`)).join(" or ") || "its timer"
  );
}

function usageOf({ modelCalls, inputTokens, outputTokens, dollars }: Usage): string {
  const cost = dollars === undefined ? "" : `, $${dollars.toFixed(4)}`;
  return `${modelCalls} model call${modelCalls === 1 ? "" : "s"}, ${inputTokens + outputTokens} tokens${cost}`;
}

function approvalOf(root: string, approval: Approval, command: Commands): string {
  const { id, run, tool, subject, reason, roles, quorum, votes, askUser, deadline, unread = [] } = approval;
  const voters = votes.map(({ by }) => by.id);
  const deciders = askUser ? "the user" : listed(roles, " or ") || "anyone";
  const role = roles[0] === undefined ? "" : `--role ${shellWord(roles[0])}`;
  const by = JSON.stringify({ id: "your-name", roles: roles.slice(0, 1) });
  const answers = askUser
    ? [fenced(command("say", [run, "yes"]))]
    : [
        fenced(command("approve", [root, id], role), command("reject", [root, id], role)),
        "Or send the update `decide` from this page:",
        fenced(`{"approval":"${id}",`, ` "verdict":"approve",`, ` "by":${printable(by)}}`),
      ];
  return [
    `#### Approval ${code(id)}`,
    facts({
      "Asked by": run !== root && code(run, 300),
      Reason: code(reason, MAX_TEXT),
      [tool === undefined ? "Subject" : `Call of ${code(tool)}`]: value(subject),
      "Decided by": `${deciders}, ${votes.length} of ${quorum} votes${voters.length > 0 ? ` (${listed(voters, ", ")})` : ""}`,
      Deadline: deadline && time(deadline),
      "Unread from the user": unread.map((text) => code(text, MAX_TEXT)).join(", "),
    }),
    ...answers,
  ].join("\n\n");
}

function handoverOf({ run, reason, roles, unread = [] }: Approval, command: Commands): string {
  const role = roles[0] === undefined ? "" : `--role ${shellWord(roles[0])}`;
  return [
    "#### Waiting for staff",
    facts({
      Reason: code(reason, MAX_TEXT),
      "Answered by": listed(roles, " or ") || "anyone",
      "Unread from the user": unread.map((text) => code(text, MAX_TEXT)).join(", "),
    }),
    fenced(command("reply", [run, "your answer"], role), command("release", [run], role)),
  ].join("\n\n");
}

function blockOf(root: string, blocked: Blocked, command: Commands): string {
  const call = blocked.kind === "call" ? blocked : undefined;
  const retryAt = blocked.kind === "call" ? undefined : blocked.retryAt;
  const advice = retryAt ? "It goes on by itself. To try now, run:" : "Mend the cause, then run:";
  const remedies = call
    ? ["--result '<json>'", "--error '<text>'", "--retry"].map((how) => command("resolve", [root, call.call], how))
    : [command("retry", [root])];
  return [
    "#### Blocked",
    facts({
      In: blocked.run !== root && code(blocked.run, 300),
      Cause: code(blocked.message, 1000),
      Call: call && `${code(call.tool)} ${value(call.args)}`,
      "Next try": retryAt && time(retryAt),
    }),
    call ? "Find out whether the call took effect, then run one of:" : advice,
    fenced(...remedies),
  ].join("\n\n");
}

function facts(values: Record<string, string | false | undefined>): string {
  return Object.entries(values)
    .flatMap(([label, text]) => (text ? [`- **${label}:** ${text}`] : []))
    .join("\n");
}

/** The last few. */
function listed(names: readonly string[], separator: string): string {
  const shown = names.slice(-MAX_LISTED).map((name) => code(name));
  return [...(names.length > MAX_LISTED ? ["…"] : []), ...shown].join(separator);
}

function value(json: unknown): string {
  const text = JSON.stringify(json ?? null);
  return code(text, MAX_TEXT) + (text.length > MAX_TEXT ? " (cut short: `stateline status` shows all)" : "");
}

function time(isoTime: string): string {
  return `${isoTime.slice(0, 19).replace("T", " ")} UTC`;
}

function code(text: string, length = 120): string {
  const shown = oneLine(text, length).trim() || " ";
  const ticks = ticksAround(shown, 1);
  return ticks.length > 1 ? `${ticks} ${shown} ${ticks}` : ticks + shown + ticks;
}

function fenced(...lines: string[]): string {
  const text = lines.join("\n");
  const ticks = ticksAround(text, 3);
  return [ticks, text, ticks].join("\n");
}

/** More backticks than the text has in a row. */
function ticksAround(text: string, least: number): string {
  return "`".repeat(Math.max(least, ...(text.match(/`+/g) ?? []).map(({ length }) => length + 1)));
}

function shellWord(text: string): string {
  return shellQuote(printable(text));
}

function printable(text: string): string {
  return text.replace(/[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu, "\ufffd");
}

/** Temporal UI neither wraps nor scrolls a code block, so a long command goes on over several lines. */
function folded(words: string[]): string {
  return words.reduce((text, word) => {
    const column = text.length - text.lastIndexOf("\n");
    return text + (column + word.length > COLUMNS ? " \\\n  " : " ") + word;
  });
}
