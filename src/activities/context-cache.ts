// A worker's copy of the contexts that its model calls need. On a miss it reads from the run.
import { Context } from "@temporalio/activity";
import { LRUCache } from "lru-cache";
import { sizeOf } from "../machine/compaction.js";
import { bytes } from "../machine/json.js";
import { readPages } from "../machine/pages.js";
import { applyPatch, type Patch } from "../machine/patch.js";
import type { PromptContext } from "../machine/transcript.js";
import { QUERIES, type ReadPage } from "../machine/wire.js";
import type { ModelTask } from "./protocol.js";

const MAX_BYTES = 64_000_000;
const IDLE_MS = 600_000;
const QUERY_TIMEOUT_MS = 15_000;

export class ContextCache {
  /** By run id. */
  private readonly cache = new LRUCache<string, { version: number; context: PromptContext }>({
    max: 5000,
    maxSize: MAX_BYTES,
    ttl: IDLE_MS,
    sizeCalculation: ({ context: { transcript, data } }) =>
      bytes([transcript.brief, data]) + sizeOf(transcript.shared) + (transcript.fresh ? sizeOf(transcript.fresh) : 0),
  });

  async get({ version, patch }: NonNullable<ModelTask["context"]>): Promise<PromptContext> {
    const activity = Context.current();
    const { workflowId, runId } = activity.info.workflowExecution!;
    const known = this.cache.get(runId);
    if (known?.version === version) return known.context;

    if (!patch || (known?.version ?? 0) !== version - 1) {
      const { client } = activity;
      const handle = client.workflow.getHandle(workflowId, runId);
      patch = await readPages<Patch>({ what: "context", version, have: known?.version }, (request) =>
        client.withDeadline(Date.now() + QUERY_TIMEOUT_MS, () =>
          handle.query<ReadPage, [unknown]>(QUERIES.read, request),
        ),
      );
    }
    const context = applyPatch(known?.context, patch);
    this.cache.set(runId, { version, context });
    return context;
  }
}
