// Reads a JSONL file of cases, one at a time, and finds every fault in it before any case runs.
import { closeSync, openSync, readFileSync, readSync, statSync } from "node:fs";
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { parse } from "../../machine/definition/schema.js";
import type { Agent } from "../../machine/definition/types/contract.js";
import { withDescendants } from "../../machine/definition/uses.js";
import { definitionOf } from "../../machine/definition/definition.js";
import { codedError } from "../../util/errors.js";
import { isRecord, own } from "../../util/json.js";
import { listOf, messageOf, quote } from "../../util/text.js";
import { Line, type Case } from "./case.js";

const MAX_PROBLEMS = 10;
const CHUNK_BYTES = 65_536;
const EXAMPLE = '{"input": {…}, "expect": …}';

export type FiledCase = Case & { line: number };

/** Each iteration reads the file again. */
export interface Cases extends Iterable<FiledCase> {
  count: number;
}

/** `agentsFor` gives the agents that a case must fit, or throws why it has none. */
export function readCases(path: string, agentsFor: (found: Case) => Agent[], limit = Infinity): Cases {
  const chunks = sourceOf(path);
  const lineOfId = new Map<string, number>();
  const problems: string[] = [];
  let faults = 0;
  for (const [line, text] of linesOf(path, chunks())) {
    if (line === 1 && text.startsWith("["))
      throw codedError(
        "invalid-argument",
        `${path}:1: this is a JSON array. Write one case on each line, as \`jq -c '.[]'\` does.`,
      );
    try {
      const found = caseOn(line, text);
      for (const agent of agentsFor(found)) {
        const problem = misfit(found, agent);
        if (problem !== undefined) throw new Error(`for the agent ${agent.contract.name}, ${problem}`);
      }
      const twin = lineOfId.get(found.id);
      if (twin) throw new Error(`line ${twin} has the id ${quote(found.id)} too. Give each case its own.`);
      lineOfId.set(found.id, line);
    } catch (error) {
      if (++faults <= MAX_PROBLEMS) problems.push(`${path}:${line}: ${messageOf(error)}`);
    }
  }
  if (faults > MAX_PROBLEMS) problems.push(`and ${faults - MAX_PROBLEMS} more lines.`);
  if (faults > 0) throw codedError("invalid-argument", problems.join("\n"));
  if (lineOfId.size === 0)
    throw codedError("invalid-argument", `${path} holds no case. Write one on each line: ${EXAMPLE}`);

  const count = Math.min(limit, lineOfId.size);
  return {
    count,
    *[Symbol.iterator]() {
      let left = count;
      for (const [line, text] of linesOf(path, chunks())) {
        yield caseOn(line, text);
        if (--left === 0) return;
      }
    },
  };
}

/** A pipe can be read only once, so it is kept whole. */
function sourceOf(path: string): () => Iterable<Uint8Array> {
  try {
    if (statSync(path).isFile()) {
      closeSync(openSync(path, "r"));
      return () => chunksOf(path);
    }
    const whole = readFileSync(path);
    return () => [whole];
  } catch (cause) {
    const { code } = cause as NodeJS.ErrnoException;
    throw codedError("not-found", `Cannot read ${path} (${code}). Give the path of a JSONL file of cases.`, { cause });
  }
}

function* chunksOf(path: string): Iterable<Uint8Array> {
  const [file, buffer] = [openSync(path, "r"), Buffer.alloc(CHUNK_BYTES)];
  try {
    for (let size; (size = readSync(file, buffer)) > 0;) yield buffer.subarray(0, size);
  } finally {
    closeSync(file);
  }
}

/** UTF-8, or the UTF-16 that PowerShell writes. */
function* textOf(path: string, chunks: Iterable<Uint8Array>): Iterable<string> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  try {
    for (const chunk of chunks) {
      decoder ??= new TextDecoder(getBOMEncoding(chunk) ?? "utf-8", { fatal: true });
      yield decoder.decode(chunk, { stream: true });
    }
    yield `${decoder?.decode() ?? ""}\n`;
  } catch (cause) {
    if (!(cause instanceof TypeError)) throw cause;
    throw codedError("invalid-argument", `${path} is not UTF-8. Save the file as UTF-8.`, { cause });
  }
}

/** The lines that are not blank, with their numbers. */
function* linesOf(path: string, chunks: Iterable<Uint8Array>): Iterable<[number, string]> {
  let [number, begun, endedInReturn] = [0, "", false];
  for (const text of textOf(path, chunks)) {
    const parts = (endedInReturn ? text.replace(/^\n/, "") : text).split(/\r\n|\r|\n/);
    endedInReturn = text.endsWith("\r");
    parts[0] = begun + parts[0];
    begun = parts.pop()!;
    for (const part of parts) if ((number++, part.trim() !== "")) yield [number, part.trim()];
  }
}

function caseOn(line: number, text: string): FiledCase {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (cause) {
    throw new Error(`not JSON (${messageOf(cause)}). Write one whole case on each line.`, { cause });
  }
  if (!isRecord(value)) throw new Error(`a case is an object, such as ${EXAMPLE}.`);
  const fields = Object.keys(Line.shape);
  const stray = Object.keys(value).find((field) => !fields.includes(field));
  if (stray !== undefined) throw new Error(`a case has no field ${quote(stray)}. It has: ${listOf(fields)}.`);
  const parsed = Line.safeParse(value);
  if (!parsed.success) throw new Error(parse(Line, value, "").problem);
  const { id, input = {}, ...rest } = parsed.data;
  return { ...rest, id: String(id ?? `line-${line}`), line, input };
}

function misfit({ input, turns, results }: Case, agent: Agent): string | undefined {
  const { input: schema, events = {} } = agent.contract;
  const ofTurns = (turns ?? []).map((turn, index) => {
    if (typeof turn === "string" || "wait" in turn) return undefined;
    const payload = own(events, turn.event);
    if (payload) return parse(payload, turn.payload ?? null, `turns[${index}].payload`).problem;
    return `turns[${index}]: there is no event ${quote(turn.event)}. There are: ${listOf(Object.keys(events))}.`;
  });
  const ofResults = Object.entries(results ?? {}).map(([name, result]) => {
    const tools = withDescendants([agent]).flatMap((it) => Object.entries(definitionOf(it).contract.tools ?? {}));
    const [, tool] = tools.find(([known]) => known === name) ?? [];
    if (tool) return parse(tool.output, result, `results.${name}`).problem;
    return `results: there is no tool ${quote(name)}. There are: ${listOf([...new Set(tools.map(([it]) => it))])}.`;
  });
  return parse(schema, input, "input").problem ?? [...ofTurns, ...ofResults].find((problem) => problem !== undefined);
}
