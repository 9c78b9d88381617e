// What the studio's page can ask. It runs in the worker's process, which has today's agents and their set-up.
import type { Client, RunSummary } from "../../client.js";
import { linkOf, readEvents } from "../../client/past.js";
import type { Fork } from "../../client/types.js";
import type { Agent, FileRef } from "../../index.js";
import type { Models } from "../../interfaces/model.js";
import { Marks } from "../../present/diagram/marks.js";
import { take } from "../connection.js";
import { drawable } from "../graph/choose.js";
import { svgOf } from "../graph/svg.js";
import { agentNamed } from "../project.js";
import { act, type Action } from "./act.js";
import { askStepAgain, type AskedAgain } from "./ask-again.js";
import { locateBug } from "./bug.js";
import { readDeeds, type Deeds } from "./deeds.js";
import { follow, type RunUpdate, type Shown } from "./follow.js";
import { readOrigin, type Origin } from "./origin.js";
import { saveCase } from "./save-case.js";
import { readStepDetail, type StepDetail } from "./step.js";

const LISTED_RUNS = 100;

/** The page names each run that it makes, so that a request that is sent again makes no second one. */
export type StudioApi = {
  runs(args: { agent: string; state?: string }): Promise<{ items: RunSummary[]; more: boolean }>;
  start(args: { agent: string; id?: string; input: unknown; memo?: Record<string, string> }): Promise<string>;
  follow(args: Shown): Promise<RunUpdate>;
  /** As SVG, with the run's path. */
  graph(args: { agent: string; run?: string }): Promise<string>;
  step(args: { run: string; step: number }): Promise<StepDetail>;
  calls(args: { run: string }): Promise<Deeds["calls"]>;
  fork(args: { run: string; step: number; id?: string; dryRun: boolean }): Promise<Fork>;
  origin(args: { run: string }): Promise<Origin | undefined>;
  /** The file and line of the bug that blocks the run. */
  bug(args: { run: string }): Promise<string | undefined>;
  askAgain(args: { run: string; step: number; prompt: string }): Promise<AskedAgain>;
  saveCase(args: { run: string; name: string }): Promise<string>;
  act(args: { run: string; action: Action }): Promise<void>;
  file(args: { file: FileRef }): Promise<Uint8Array>;
};

export function studioApi(client: Client, agents: Agent[], models: Models): StudioApi {
  const link = linkOf(client);
  const named = (name: string): Agent => agentNamed({ agents }, name);
  return {
    runs: ({ agent, state }) => take(client.list({ agent, state }), LISTED_RUNS),
    start: async ({ agent, id, input, memo }) =>
      (await client.start(named(agent), { id, input, memo, stream: true })).id,
    follow: (shown) => follow(client, shown),
    async graph({ agent, run }) {
      const diagram = drawable(named(agent));
      const events = run === undefined ? undefined : await readEvents(link, run);
      const marks = events && new Marks(diagram).add(events, !events.some(({ type }) => type === "ended"));
      return svgOf(diagram, marks).source;
    },
    step: ({ run, step }) => readStepDetail(link, run, step),
    calls: async ({ run }) => (await readDeeds(link, run)).calls,
    fork: ({ run, step, id, dryRun }) => client.fork(run, { at: step, id, dryRun }),
    origin: ({ run }) => readOrigin(link, run),
    bug: ({ run }) => locateBug(link, run, named),
    askAgain: (args) => askStepAgain(link, args, { agentNamed: named, models }),
    saveCase: ({ run, name }) => saveCase(client, run, name),
    act: ({ run, action }) => act(client.get(run), action),
    file: ({ file }) => client.get(file.stored?.run ?? "inline").loadFile(file),
  };
}
