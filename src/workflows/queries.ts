// Queries never run a machine's functions, and no answer is large enough to hurt the run.
import { defineQuery, setHandler, workflowInfo } from "@temporalio/workflow";
import type { Definition } from "../machine/definition/definition.js";
import type { Status } from "../machine/definition/types/status.js";
import { firstStatus, statusOf } from "../machine/view/status.js";
import { LIMITS, QUERIES, type Document, type Entry, type ReadPage, type ReadRequest } from "../machine/format/wire.js";
import { diagramOf } from "../present/diagram/diagram.js";
import type { RunRecord } from "../runtime/record.js";
import { abridge } from "../util/abridge.js";
import { bytes, isRecord } from "../util/json.js";
import type { ContextFeed } from "./context-feed.js";
import type { Outbox } from "./outbox.js";
import type { TheirCode } from "./their-code.js";

const OPEN_DOCUMENTS = 8;

interface Queried {
  machine: Definition | undefined;
  record: RunRecord;
  entries: Entry[];
  feed: ContextFeed;
  outbox: Outbox;
  theirCode: TheirCode;
  /** An event has come that has no decision yet. */
  isDeciding(): boolean;
  /** The execution has ended or rolled over, so that each query replays it. */
  isClosed(): boolean;
  hasStore(): boolean;
}

export function answerQueries(run: Queried): void {
  // The largest answer that a client with no store can take.
  const fit = (value: object): unknown => abridge(value, run.hasStore() ? LIMITS.page : LIMITS.inlineValue);
  setHandler(defineQuery(QUERIES.status), () => fit(status(run)), {
    description: "Where the run is, and what it waits for",
  });
  setHandler(
    defineQuery<unknown[], [unknown]>(QUERIES.trace),
    (request) => run.record.page(isRecord(request) ? Math.floor(Number(request.after)) || 0 : 0).events.map(fit),
    { description: '{ "after": 0 }: the next page of what has happened' },
  );

  // A document of several pages is kept until its last, so that a busy run can still be read whole.
  const open = new Map<string, string>();
  setHandler(
    defineQuery<ReadPage, [ReadRequest]>(QUERIES.read),
    ({ offset = 0, revision: begun, store, ...document }) => {
      const keyOf = (revision: string): string => JSON.stringify([document, revision]);
      const revision = begun !== undefined && open.has(keyOf(begun)) ? begun : revisionOf(run, document);
      const key = keyOf(revision);
      const text = open.get(key) ?? JSON.stringify(read(run, document) ?? null);
      // One trip through the store costs less than a replay for each page.
      if (store && run.hasStore() && run.isClosed()) return { text: text.slice(offset), revision };
      let page = text.slice(offset, offset + LIMITS.page);
      while (bytes(page) > LIMITS.page) page = page.slice(0, page.length * 0.75);
      const next = offset + page.length;
      open.delete(key);
      if (next >= text.length) return { text: page, revision };
      open.set(key, text);
      if (open.size > OPEN_DOCUMENTS) open.delete(open.keys().next().value!);
      return { text: page, next, revision };
    },
    { description: "For Stateline's own client" },
  );
}

function revisionOf(run: Queried, { what }: Document): string {
  const { runId } = workflowInfo();
  // A version of the context never changes.
  return what === "context" ? runId : `${runId}/${run.record.decisions}/${run.isDeciding()}`;
}

function read(run: Queried, document: Document): unknown {
  switch (document.what) {
    case "status":
      return status(run);
    case "snapshot":
      return run.record.state?.snapshot;
    case "diagram":
      return run.machine && diagramOf(run.machine);
    case "trace":
      return run.record.page(document.after);
    case "context":
      return run.feed.read(document.version, document.have);
    case "past":
      return run.record.past(document.step);
    case "entries":
      return run.entries.slice(document.after);
  }
}

function status(run: Queried): Status {
  const { snapshot } = run.record;
  if (!snapshot) return firstStatus(workflowInfo().workflowId, workflowInfo().workflowType);
  const status = { ...statusOf(snapshot), ...run.outbox.status, ...run.theirCode.status };
  if (snapshot.ended || !run.isDeciding()) return status;
  return {
    ...status,
    settled: false,
    phase: status.phase === "calling_tool" || status.phase === "thinking" ? "observing" : status.phase,
  };
}
