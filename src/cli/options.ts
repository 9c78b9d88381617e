// Options and argument parsers that commands share.
import { readFileSync } from "node:fs";
import { userInfo } from "node:os";
import { Command, InvalidArgumentError, Option } from "commander";
import type { RunSummary } from "../client.js";
import { DURATION_HINT, isDuration, millis } from "../util/duration.js";
import { codedError } from "../util/errors.js";
import { messageOf } from "./output.js";
import { block, line } from "./text.js";

export interface TemporalFlags {
  address?: string;
  namespace?: string;
  taskQueue?: string;
}

export interface RunFilters {
  agent?: string;
  state?: string;
  waiting?: RunSummary["waiting"];
  open?: boolean;
}

export interface VoterFlags {
  as?: string;
  role?: string[];
}

/** A command whose help ends with examples, each given without the leading `stateline`. */
export function command(name: string, description: string, examples: string[]): Command {
  return new Command(name)
    .description(description)
    .configureOutput({ outputError: (text, write) => write(`${block(text.trimEnd(), "")}\n`) })
    .showHelpAfterError(`See \`stateline ${name} --help\`.`)
    .addHelpText("after", `\nExamples:\n${examples.map((example) => `  $ stateline ${example}`).join("\n")}`);
}

/** Adds `TemporalFlags`. Options added afterwards are the command's own. */
export function withTemporalOptions(target: Command): Command {
  return target
    .optionsGroup("Connection:")
    .option("--address <host:port>", "the Temporal server (default: TEMPORAL_ADDRESS, else this machine)")
    .option("--namespace <name>", "the namespace (default: TEMPORAL_NAMESPACE, else default)")
    .option("--task-queue <name>", "the workers' task queue (default: stateline)")
    .optionsGroup("Options:");
}

/** Adds `RunFilters`. */
export function withRunFilters(target: Command): Command {
  return target
    .option("--agent <name>", "only this agent's runs")
    .option("--state <name>", "only runs in this state")
    .addOption(
      new Option("--waiting <for>", "only runs that wait").choices([
        "input",
        "approval",
        "children",
        "result",
        "provider",
        "blocked",
        "human",
        "paused",
      ]),
    )
    .option("--open", "only runs that have not ended");
}

/** Adds a `Period`. */
export function withPeriod(target: Command): Command {
  return target
    .option("--since <time>", "only runs that began since: a date, a time with its zone, or a duration ago", time)
    .option("--until <time>", "only runs that began before", time);
}

/** A date alone begins at midnight in UTC. */
function time(text: string): number {
  if (isDuration(text)) return Date.now() - millis(text);
  const [, day] = /^(\d{4}-\d\d-\d\d)(?:T[\d:.]+(?:Z|[+-]\d\d:\d\d))?$/.exec(text) ?? [];
  // `Date.parse` would take 30 February for a day in March.
  if (day && !Number.isNaN(Date.parse(text)) && new Date(day).toISOString().startsWith(day)) return Date.parse(text);
  throw new InvalidArgumentError("Give a time such as 2026-03-01, 2026-03-01T09:00Z, or 7d for seven days ago.");
}

/** Adds `VoterFlags`. */
export function withVoterOptions(target: Command, who = "who decides"): Command {
  return withPersonOption(target, who).option(
    "--role <role>",
    "a role that this person holds; may be repeated",
    repeated,
  );
}

/** Adds `--as`, for the trace. */
export function withPersonOption(target: Command, who = "who does it"): Command {
  return target.option("--as <person>", `${who} (default: your user name)`);
}

/** Adds `--as` to a command that names nobody without it. */
export function withOptionalPerson(target: Command): Command {
  return target.option("--as <person>", "who does it, for the trace");
}

export function optionalPerson({ as: id }: VoterFlags): { by: { id: string } } | undefined {
  return id === undefined ? undefined : { by: { id } };
}

export function voter(flags: VoterFlags): { id: string; roles: string[] } {
  return { id: flags.as ?? userName(), roles: flags.role ?? [] };
}

function userName(): string {
  try {
    return userInfo().username;
  } catch (cause) {
    throw codedError("invalid-argument", "This account has no user name. Say who you are with --as <person>.", {
      cause,
    });
  }
}

export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

/** For a `--memo` that may be repeated. */
export function memoEntry(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, key, value] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (!key) throw new InvalidArgumentError("Give a key and a value, as in tenant=acme.");
  if (Object.hasOwn(earlier, key)) throw new InvalidArgumentError("A key has one value, so give each key once.");
  return { ...earlier, [key]: value! };
}

export function positiveInteger(text: string): number {
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Give a whole number above 0.");
}

export function duration(text: string): string {
  if (isDuration(text)) return text;
  throw new InvalidArgumentError(`Give ${DURATION_HINT}.`);
}

/**
 * JSON text, or `@file` for a file that holds it. Call it in the action: as an option's parser,
 * commander would turn `null` into "", and its error would not follow --json.
 */
export function parseJson(name: string, text: string): unknown {
  const source = text.startsWith("@") ? readFileSync(text.slice(1), "utf8") : text;
  try {
    return JSON.parse(source);
  } catch (cause) {
    const remedy = `Write it like '{"key": "value"}', or as @file.json.`;
    throw codedError("invalid-argument", `${name} is not JSON: ${line(messageOf(cause))}. ${remedy}`, { cause });
  }
}

export function percent(text: string): number {
  const value = /^\d+(\.\d+)?%?$/.test(text) ? Number.parseFloat(text) : NaN;
  if (value > 0 && value < 1 && !text.endsWith("%"))
    throw new InvalidArgumentError(
      `It is a percentage. Write ${Number((100 * value).toFixed(6))}, or ${text}% if you mean that.`,
    );
  if (value <= 100) return value;
  throw new InvalidArgumentError("Give a percentage from 0 to 100.");
}

/** A key of the set-up module's `models`, for the states named or for all. */
export interface ModelChoice {
  key: string;
  states?: string[];
}

/** Reads `key` or `state,state=key`. */
export function modelChoice(text: string, earlier: ModelChoice[] = []): ModelChoice[] {
  const [, states, key] = /^(?:([^=]+)=)?([^=]+)$/.exec(text) ?? [];
  if (!key) throw new InvalidArgumentError("Give a key of `models`, as in cheap, or listen,confirm=cheap.");
  return [...earlier, { key, states: states?.split(",").map((state) => state.trim()) }];
}
