// Everything that happens to a run waits here, in order, for its decision.
import {
  ApplicationFailure,
  defineSignal,
  defineUpdate,
  setDefaultSignalHandler,
  setHandler,
  workflowInfo,
} from "@temporalio/workflow";
import type { Refusal } from "../machine/definition/types/status.js";
import { summarize } from "../machine/view/status.js";
import { limitDepth, type Source } from "../machine/format/cause.js";
import type { ChildReport, ParentMessage, RunEvent } from "../machine/format/events.js";
import type { Receipt, Snapshot } from "../machine/format/snapshot.js";
import {
  ACTIVITIES,
  CANCEL_SIGNAL,
  FAMILY_SIGNALS,
  INPUT_NAMES,
  PERSON,
  type InputName,
} from "../machine/format/wire.js";
import { eventFromParent } from "../runtime/dispatch.js";
import { isRecord } from "../util/json.js";
import { wellFormed } from "../util/text.js";
import { scheduleOwn } from "./own-queues.js";

const DESCRIPTIONS: Record<InputName, string> = {
  message: '{ "text": "…" }: a message from the user',
  event: '{ "name": "…", "payload": … }: one of the agent\'s events',
  decide: '{ "approval": "…", "verdict": "approve", "by": { "id": "…", "roles": ["…"] } }',
  resolve: '{ "call": "…", "result": … }, { "call": "…", "error": "…" } or { "retry": true }',
  answer: '{ "call": "…", "result": … } or { "call": "…", "error": "…" }: ends a call that waits for the caller',
  reply: '{ "text": "…", "by": { "id": "…", "roles": ["…"] } }: staff answer the user, in a `human` state',
  release: '{ "by": { "id": "…", "roles": ["…"] } }: staff end a `human` state',
  stop: "{}: ends the model's turn, not the run",
  pause: '{ "by": { "id": "…" } }: no model or tool call begins until `resume`',
  resume: '{ "by": { "id": "…" } }',
  revoke: '{ "approval": "…", "by": { "id": "…" } }: ends a standing approval',
  amend: '{ "data": { … }, "to": "…", "by": { "id": "…" }, "reason": "…" }: patches the data or moves the run',
};

export interface Posted {
  event: RunEvent;
  /** Where history holds what the event brings. */
  source?: Source;
}

export type Post = (event: RunEvent, source?: Source) => void;

export class EventQueue {
  private readonly queued: Posted[] = [];
  private readonly callers = new Map<string, (refusal?: Refusal) => void>();
  private signals = 0;
  private updates = 0;
  private signalTimes = { from: 0, times: [] as number[] };

  /** `validateInput` refuses an update before it writes any history. A signal that `divert` takes is no event. */
  constructor(
    validateInput: (name: InputName, body: unknown) => Refusal | undefined,
    private readonly divert: (name: string, body: unknown) => boolean,
  ) {
    // The default handler comes first, so that it takes the signals that are already waiting in their order.
    setDefaultSignalHandler((name, body) => this.onSignal(name, body));
    for (const name of INPUT_NAMES) {
      const description = DESCRIPTIONS[name];
      setHandler(defineSignal<[unknown]>(name), (body) => this.onSignal(name, body), { description });
      setHandler(defineUpdate<void, [unknown]>(name), (body) => this.onUpdate(name, body), {
        description,
        validator: (body) => throwIfRefused(validateInput(name, body)),
      });
    }
  }

  get isEmpty(): boolean {
    return this.queued.length === 0;
  }

  get hasInput(): boolean {
    return this.queued.some(({ event }) => event.type === "input");
  }

  /**
   * Temporal hands a worker the signals before the cancel, in whatever order they came. So a cancel goes ahead of the
   * inputs that wait, lest a vote sent after it release a payment.
   */
  post(event: RunEvent, source?: Source): void {
    limitDepth(event);
    const place = event.type === "cancel" ? this.queued.findIndex((it) => it.event.type === "input") : -1;
    this.queued.splice(place < 0 ? this.queued.length : place, 0, { event, source });
  }

  postFirst(event: RunEvent, source?: Source): void {
    limitDepth(event);
    this.queued.unshift({ event, source });
  }

  take(run: Snapshot | undefined): Posted | Promise<Posted> {
    const posted = this.queued.shift()!;
    const { event, source } = posted;
    if (event.type !== "input" || event.via !== "signal" || source?.[0] !== "signal" || !run) return posted;
    return event.sentAt! < nextDeadline(run) ? posted : this.withTrueTime(event, source[1]);
  }

  /** The workflow's clock says when a worker read the signal, which after an outage may be past a deadline. History says when it came. */
  private async withTrueTime(event: Extract<RunEvent, { type: "input" }>, signal: number): Promise<Posted> {
    if (signal >= this.signalTimes.from + this.signalTimes.times.length) {
      const options = { startToCloseTimeout: "15s", summary: "when was the signal sent?" } as const;
      this.signalTimes = {
        from: signal,
        times: await scheduleOwn<number[]>(ACTIVITIES.signalTimes, [signal], options),
      };
    }
    const sentAt = this.signalTimes.times[signal - this.signalTimes.from] ?? event.sentAt;
    return { event: { ...event, sentAt }, source: ["signal", signal] };
  }

  answer({ ticket, refusal }: Receipt): void {
    this.callers.get(ticket)?.(refusal);
    this.callers.delete(ticket);
  }

  private onSignal(name: string, body: unknown): void {
    const source: Source = ["signal", this.signals++];
    if (this.divert(name, body)) return;
    if (name === CANCEL_SIGNAL) {
      const by = PERSON.safeParse(isRecord(body) && body.by).data?.id;
      this.post({ type: "cancel", ...(by !== undefined && { by }) });
    } else if (name === FAMILY_SIGNALS.report && isRecord(body) && isRecord(body.view)) {
      this.post({ type: "report", report: body as unknown as ChildReport }, source);
    } else if (name === FAMILY_SIGNALS.parent && isRecord(body)) {
      this.post(eventFromParent(body as ParentMessage), source);
    } else {
      this.post({ type: "input", name, body, via: "signal", sentAt: Date.now() }, source);
    }
  }

  /** Resolves once the run has accepted the input. */
  async onUpdate(name: string, body: unknown): Promise<void> {
    // Recorded decisions hold the ticket, so it must stay the same after a reset, which changes the `runId`.
    const ticket = `u${++this.updates}_${workflowInfo().originalExecutionRunId.slice(-10)}`;
    this.post({ type: "input", name, body, via: "update", ticket, sentAt: Date.now() }, ["update", this.updates - 1]);
    throwIfRefused(await new Promise<Refusal | undefined>((resolve) => this.callers.set(ticket, resolve)));
  }
}

export function throwIfRefused(refusal: Refusal | undefined): void {
  if (refusal) throw ApplicationFailure.nonRetryable(wellFormed(refusal.message), refusal.code);
}

function nextDeadline(run: Snapshot): number {
  const { approvals, calls = [] } = summarize(run);
  const deadlines = [...approvals, ...calls].map(({ deadline }) =>
    deadline === undefined ? Infinity : Date.parse(deadline),
  );
  return Math.min(run.wake?.at ?? Infinity, run.visit.deadline ?? Infinity, ...deadlines);
}
