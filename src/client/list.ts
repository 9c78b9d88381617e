// Finds runs and approvals through Temporal's visibility store, which needs no worker.
import type { WorkflowExecutionInfo } from "@temporalio/client";
import { defineSearchAttributeKey } from "@temporalio/common";
import type { Outcome } from "../machine/definition/types/contract.js";
import type { Approval, Waiting } from "../machine/definition/types/status.js";
import { ownApprovals } from "../machine/view/status.js";
import { startersEntries } from "../machine/format/memo.js";
import { migrate } from "../machine/format/migrate.js";
import type { Snapshot } from "../machine/format/snapshot.js";
import { ATTRIBUTES, isKeyword, MEMO, type ApprovalsMemo } from "../machine/format/wire.js";
import { iso } from "../util/duration.js";
import { argumentError, codedError } from "../util/errors.js";
import { fields } from "../util/foreign-json.js";
import { GRPC, grpcCodeOf } from "./explain.js";
import type { Link } from "./link.js";
import type { RunSummary } from "./types.js";

const STATE = defineSearchAttributeKey(ATTRIBUTES.state, "KEYWORD");
const WAITING = defineSearchAttributeKey(ATTRIBUTES.waiting, "KEYWORD");
const OUTCOMES: Record<string, Outcome> = {
  COMPLETED: "completed",
  CANCELLED: "cancelled",
  FAILED: "failed",
  TERMINATED: "failed",
  TIMED_OUT: "failed",
};

interface Filter {
  agent?: string;
  state?: string;
  waiting?: Waiting;
  open?: boolean;
  taskQueue?: string;
  tenant?: string;
}

/** A tenant that is left undefined by mistake must not stand for all of them. */
export function checkTenant<T extends Filter>(filter: T): T {
  if ("tenant" in filter && (typeof filter.tenant !== "string" || filter.tenant === ""))
    throw argumentError("`tenant` must be the `memo.tenant` of runs. To list those of all tenants, leave the key out.");
  return filter;
}

/** A clause of a visibility query. A value that Temporal's parser could misread gets none, and the caller filters the results. */
function equals(field: string, value: string | undefined): string[] {
  return isKeyword(value) ? [`${field} = "${value}"`] : [];
}

export async function* listRuns(link: Link, filter: Filter): AsyncIterable<RunSummary> {
  try {
    for await (const { summary } of search(link, filter)) yield summary;
  } catch (cause) {
    if ((filter.state ?? filter.waiting) === undefined || !lacksAttributes(cause)) throw cause;
    const flags = Object.values(ATTRIBUTES).map((name) => `--name ${name} --type Keyword`);
    const remedy = `Register them: temporal operator search-attribute create ${flags.join(" ")}. On Temporal Cloud, use \`tcld namespace search-attributes add\`.`;
    throw codedError(
      "attributes-missing",
      `Listing by \`state\` or \`waiting\` needs the search attributes. ${remedy}`,
      { cause },
    );
  }
}

/** Of the start of a run, in milliseconds since the epoch. `until` is not included. */
export interface Period {
  since?: number;
  until?: number;
}

export function isWithin({ since = -Infinity, until = Infinity }: Period, startedAt: string): boolean {
  return since <= Date.parse(startedAt) && Date.parse(startedAt) < until;
}

/** The runs that began in a period. `rootId` is that of the workflow at the top of a child's family. */
export async function* listBegun(link: Link, filter: Filter & Period): AsyncIterable<RunSummary & { rootId?: string }> {
  // A rollover moves Temporal's start time on, so the server can only leave out what is too early.
  const clauses = (filter.since ?? 0) > 0 ? [`StartTime >= "${iso(filter.since!)}"`] : [];
  for await (const { summary, info } of search(link, filter, ...clauses)) {
    const rootId = info.parentExecution && (info.rootExecution ?? info.parentExecution).workflowId;
    if (isWithin(filter, summary.startedAt)) yield { ...summary, ...(rootId && { rootId }) };
  }
}

function lacksAttributes(error: unknown): boolean {
  return grpcCodeOf(error) === GRPC.invalidArgument;
}

type Found = AsyncIterable<{ summary: RunSummary; info: WorkflowExecutionInfo }>;

/** The memo decides whose a run is. The attribute, where the namespace has it, only spares reading the others. */
async function* search(link: Link, filter: Filter, ...more: string[]): Found {
  const [clause] = equals(ATTRIBUTES.tenant, filter.tenant);
  try {
    // A run that no worker has seen since the attribute was registered has none.
    if (clause) return yield* query(link, filter, `(${clause} OR ${ATTRIBUTES.tenant} IS NULL)`, ...more);
  } catch (error) {
    if (!lacksAttributes(error)) throw error;
  }
  yield* query(link, filter, ...more);
}

async function* query(link: Link, filter: Filter, ...more: string[]): Found {
  const { agent, state, waiting, taskQueue, open = waiting === undefined ? undefined : true } = filter;
  const clauses = [
    open ? 'ExecutionStatus = "Running"' : 'ExecutionStatus != "ContinuedAsNew"',
    ...(open === false ? ['ExecutionStatus != "Running"'] : []),
    ...equals("WorkflowType", agent),
    ...equals("TaskQueue", taskQueue),
    ...equals(ATTRIBUTES.state, state),
    // This makes a namespace without the attribute refuse the query, even where `equals` gave no clause.
    ...(state === undefined ? [] : [`${ATTRIBUTES.state} IS NOT NULL`]),
    ...equals(ATTRIBUTES.waiting, waiting),
    ...more,
  ];

  const seen = new Set<string>();
  const executions = link.temporal.workflow.list({ query: clauses.join(" AND ") })[Symbol.asyncIterator]();
  for (;;) {
    const next = await link.call("", "server", () => executions.next());
    if (next.done) return;
    const info = next.value;
    const summary = summaryOf(info);
    const found = { ...summary, taskQueue: info.taskQueue };
    const fits = (["agent", "state", "waiting", "taskQueue", "tenant"] as const).every(
      (key) => (filter[key] ?? found[key]) === found[key],
    );
    const isAgent = summary.state !== undefined || info.memo?.[MEMO.agent] !== undefined;
    // Just after a rollover, both executions of a run may show.
    if (!fits || !isAgent || seen.has(summary.id)) continue;
    seen.add(summary.id);
    yield { summary, info };
  }
}

function summaryOf({
  workflowId,
  type,
  startTime,
  status,
  memo,
  typedSearchAttributes,
}: WorkflowExecutionInfo): RunSummary {
  const [state, waiting, outcome] = [
    typedSearchAttributes.get(STATE),
    typedSearchAttributes.get(WAITING),
    OUTCOMES[status.name],
  ];
  const [began, given, { run: forkOf }] = [memo?.[MEMO.startedAt], startersEntries(memo), fields(memo?.[MEMO.forkOf])];
  return {
    id: workflowId,
    agent: type,
    startedAt: typeof began === "string" ? began : startTime.toISOString(),
    ...(typeof memo?.tenant === "string" && { tenant: memo.tenant }),
    ...(Object.keys(given).length > 0 && { memo: given }),
    ...(typeof forkOf === "string" && { forkOf }),
    ...(state && { state }),
    ...(outcome ? { outcome } : waiting && { waiting: waiting as Waiting }),
  };
}

export async function* listApprovals(
  link: Link,
  filter: Pick<Filter, "agent" | "tenant">,
  roles: readonly string[] | undefined,
): AsyncIterable<Approval & { agent: string; tenant?: string }> {
  for await (const { summary, info } of mayBeAsking(link, filter)) {
    const { agent, tenant } = summary;
    const memo = (info.memo?.[MEMO.approvals] ?? []) as ApprovalsMemo;
    const approvals =
      memo === "query" ? ownApprovals(migrate(await link.read<Snapshot>(summary.id, { what: "snapshot" }))) : memo;
    for (const approval of approvals) {
      // An expired approval is still listed if no worker has been up to close it.
      if (approval.deadline !== undefined && Date.parse(approval.deadline) <= Date.now()) continue;
      const entitled = approval.roles.length === 0 || approval.roles.some((role) => roles?.includes(role));
      if (!roles || (entitled && !approval.askUser))
        yield { ...approval, agent, ...(tenant !== undefined && { tenant }) };
    }
  }
}

/** The runs that may have an open approval. It tries the search attributes without first asking whether they exist,
 * because production namespaces allow few visibility requests. */
async function* mayBeAsking(link: Link, filter: Filter): Found {
  // A run that has waited since before the attributes were registered has none.
  const unmarked = [`${ATTRIBUTES.state} IS NULL`, ...equals("TaskQueue", link.taskQueue)].join(" AND ");
  try {
    yield* search(
      link,
      { ...filter, open: true },
      `(${ATTRIBUTES.waiting} IN ("approval", "human", "blocked", "provider") OR (${unmarked}))`,
    );
  } catch (error) {
    if (!lacksAttributes(error)) throw error;
    yield* search(link, { ...filter, open: true });
  }
}

/** It asks by a query, since hosted namespaces do not let a client list their search attributes. */
export async function hasAttributes(
  link: Pick<Link, "temporal" | "call">,
  names: string[] = [ATTRIBUTES.state, ATTRIBUTES.waiting],
): Promise<boolean> {
  try {
    await link.call("", "server", () =>
      link.temporal.workflow.count(names.map((name) => `${name} = "-"`).join(" AND ")),
    );
    return true;
  } catch (error) {
    if (lacksAttributes(error)) return false;
    throw error;
  }
}
