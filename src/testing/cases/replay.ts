// One case as a test.
import { fileURLToPath } from "node:url";
import type { Models } from "../../interfaces/model.js";
import type { Agent } from "../../machine/definition/types/contract.js";
import { codedError } from "../../util/errors.js";
import { quote } from "../../util/text.js";
import { partsOf, type Implementation } from "../../worker/implement.js";
import { readCases, type FiledCase } from "./file.js";
import { describeDeparture, play, wrongOutput, type Played } from "./play.js";

export interface ReplayOptions {
  /** The case to play, where the file has several. */
  id?: string;
  /** They answer in place of the recording, and the run may then leave it. */
  models?: Models;
  /** For calls that have no recorded result. */
  tools?: readonly Implementation[];
  /** Lets `tools` carry out writes, and not only reads. */
  writes?: boolean;
  /** The output that the run must complete with, in place of the case's `expect` and `ends`. */
  expect?: unknown;
  /** The state and outcome that the run must end with, in place of the same two. A run that waits is "open". */
  ends?: { state?: string; outcome?: "completed" | "failed" | "cancelled" | "open" };
}

/**
 * Plays a case under today's machine, with its recorded tool results. It rejects unless the run ends as the case expects.
 * With no `models` the recording answers for the model, and it also rejects if the run leaves the recording.
 *
 * @example
 * ```ts
 * import type { Agent } from "stateline";
 * import { replay } from "stateline/testing";
 * import type { Model } from "stateline/worker";
 * declare const refund: Agent;
 * declare const models: Record<string, Model>;
 *
 * await replay(refund, "cases/wrong-refund.jsonl", { models, expect: { paid: false } });
 * ```
 */
export async function replay(agent: Agent, file: string | URL, options: ReplayOptions = {}): Promise<Played> {
  const { id, models, tools = [], writes, expect, ends } = options;
  const path = file instanceof URL ? fileURLToPath(file) : file;
  const found = caseIn(path, agent, id);
  if (!found.timeline && !models)
    throw codedError("invalid-argument", `${path}:${found.line} has no recording. Give \`models\` to answer for it.`);
  const testCase = expect === undefined && !ends ? found : { ...found, expect, ends };
  const { played, problem: early } = await play(agent, testCase, { models, tools: tools.map(partsOf), writes });
  const problem = early ?? wrongOutput(played.output, testCase.expect);
  if (problem === undefined) return played;
  const where = played.left && models ? `\n${describeDeparture(played.left)}` : "";
  throw codedError("case-failed", `${path}:${found.line} (${found.id}) ${problem}${where}`);
}

function caseIn(path: string, agent: Agent, id: string | undefined): FiledCase {
  const cases = readCases(path, (it) => (it.id === (id ?? it.id) ? [agent] : []));
  if (id === undefined && cases.count > 1)
    throw codedError("invalid-argument", `${path} has ${cases.count} cases. Name one with \`id\`.`);
  for (const found of cases) if (found.id === (id ?? found.id)) return found;
  throw codedError("not-found", `${path} has no case with the id ${quote(id!)}.`);
}
