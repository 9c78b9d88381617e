import { createHash } from "node:crypto";
import type { TraceEvent } from "../machine/definition/types/status.js";
import type { Opening } from "../machine/format/observation.js";
import type { Identity } from "../machine/format/snapshot.js";

export const SCOPE = "stateline";

/** One trace event, with what a worker that has never seen the run needs to place it. */
export interface Moment {
  namespace: string;
  self: Identity;
  startedAt: number;
  event: TraceEvent;
  /** The event after it, if the same decision made one. */
  next?: TraceEvent;
  /** The visit that the run was on before the event. */
  visit?: Opening;
  /** What the event ends, if anything. */
  opening?: Opening;
  /** On a `model` event that stands for a call with no answer: the kind of its error. */
  unanswered?: string;
}

export type Listener = (moment: Moment) => void;

/** Whether an approval closes only to show a message under a new id. It is one wait for people, which goes on. */
export function isShownAnew({ event, next }: Moment): boolean {
  return event.type === "closed" && next?.type === "approval" && next.approval.replaces?.at(-1) === event.approval;
}

/** Whether a call is taken back before it has begun, as when its approvers are asked again. Its tool has not failed. */
export function isDropped({ event }: Moment): boolean {
  return event.type === "result" && event.attempts === 0 && event.error?.kind === "tool";
}

/** Ids follow from the run, so that all workers agree on them and none need be stored. Children share the root's. */
export function traceIdOf({ namespace, self }: Moment): string {
  return hash([namespace, self.rootId], 32);
}

/** `seq` is that of the event that began the span; the run's own span has none. */
export function spanIdOf({ self }: Moment, seq?: number): string {
  return hash([self.key, seq], 16);
}

/** The span in a parent under which a child's run stands. Both know the child's id. */
export function childSpanIdOf(child: string): string {
  return hash([child], 16);
}

function hash(parts: unknown[], length: number): string {
  return createHash("sha256").update(JSON.stringify(parts)).digest("hex").slice(0, length);
}

/** The standard attributes of a model call. */
export function chatAttributes(model: string, provider: string | undefined): Record<string, string> {
  return {
    "gen_ai.operation.name": "chat",
    "gen_ai.request.model": model,
    ...(provider !== undefined && { "gen_ai.provider.name": provider }),
  };
}
