// A worker's copy of the contexts that its model calls need. On a miss it reads from the run.
import { Context } from "@temporalio/activity";
import { LRUCache } from "lru-cache";
import { readPages } from "../machine/format/pages.js";
import { applyPatch, type Patch } from "../machine/format/patch.js";
import { unpack } from "../machine/format/references.js";
import { contextOf, type PromptContext } from "../machine/format/transcript.js";
import { QUERIES, type ReadPage } from "../machine/format/wire.js";
import { sizeOf } from "../machine/prompt/compaction.js";
import { bytes } from "../util/json.js";
import type { KeptOutcomes } from "./kept.js";
import type { Mirror } from "./mirror.js";
import type { ModelTask } from "./protocol.js";
import { ownHandle } from "./temporal.js";

/** Ten times as many runs as a worker has calls under way, by default. */
const MAX_RUNS = 1000;
const MAX_BYTES = 64_000_000;
const IDLE_MS = 600_000;
const QUERY_TIMEOUT_MS = 15_000;

export class ContextCache {
  /** By run id. */
  private readonly cache = new LRUCache<string, { version: number; context: PromptContext }>({
    max: MAX_RUNS,
    maxSize: MAX_BYTES,
    ttl: IDLE_MS,
    sizeCalculation: ({ context: { transcript, data, notes, earlier } }) =>
      bytes([transcript.brief, data, notes, earlier]) +
      sizeOf(transcript.shared) +
      (transcript.fresh ? sizeOf(transcript.fresh) : 0),
  });

  constructor(
    private readonly kept: KeptOutcomes,
    private readonly mirror?: Mirror,
  ) {}

  async get({ version, patch, needs = [] }: NonNullable<ModelTask["context"]>, mark?: string): Promise<PromptContext> {
    const { runId } = Context.current().info.workflowExecution!;
    const state = mark === undefined ? undefined : this.mirror?.stateAt(runId, mark);
    if (state) return contextOf(state.transcript, state.snapshot.data);
    const known = this.cache.get(runId);
    if (known?.version === version) return known.context;

    const outcomes = this.kept.take(needs);
    const follows = patch && outcomes && (known?.version ?? 0) === version - 1;
    const change = follows ? (unpack(patch, outcomes) as Patch) : await readFromRun(version, known?.version);
    const context = applyPatch(known?.context, change);
    this.cache.set(runId, { version, context });
    return context;
  }
}

function readFromRun(version: number, have: number | undefined): Promise<Patch> {
  const { client } = Context.current();
  const handle = ownHandle();
  return readPages<Patch>({ what: "context", version, have }, (request) =>
    client.withDeadline(Date.now() + QUERY_TIMEOUT_MS, () => handle.query<ReadPage, [unknown]>(QUERIES.read, request)),
  );
}
