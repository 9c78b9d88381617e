// Everything that happens to a run waits here, in order, for its decision.
import {
  ApplicationFailure,
  defineSignal,
  defineUpdate,
  scheduleActivity,
  setDefaultSignalHandler,
  setHandler,
  workflowInfo,
} from "@temporalio/workflow";
import type { Happening, Report, Word } from "../machine/events.js";
import { cutOffDepth, isRecord } from "../machine/json.js";
import type { Receipt, Snapshot } from "../machine/snapshot.js";
import { viewOf } from "../machine/status.js";
import { wellFormed } from "../machine/text.js";
import type { Refusal } from "../machine/types/status.js";
import { ACTIVITIES, CANCEL_SIGNAL, FAMILY_SIGNALS, INPUT_NAMES, type InputName } from "../machine/wire.js";

const DESCRIPTIONS: Record<InputName, string> = {
  message: '{ "text": "…" }: a message from the user',
  event: '{ "name": "…", "payload": … }: one of the agent\'s events',
  decide: '{ "approval": "…", "verdict": "approve", "by": { "id": "…", "roles": ["…"] } }',
  resolve: '{ "call": "…", "result": … }, { "call": "…", "error": "…" } or { "retry": true }',
};

interface Letter {
  happening: Happening;
  /** Its place among this execution's signals, if it came as one. */
  signal?: number;
}

export class Mailbox {
  private readonly letters: Letter[] = [];
  private readonly callers = new Map<string, (refusal?: Refusal) => void>();
  private signals = 0;
  private updates = 0;
  private signalTimes = { from: 0, times: [] as number[] };

  /** `screen` refuses an update before it writes any history. */
  constructor(screen: (name: InputName, body: unknown) => Refusal | undefined) {
    // The default handler comes first, so that it takes the signals that are already waiting in their order.
    setDefaultSignalHandler((name, body) => this.onSignal(name, body));
    for (const name of INPUT_NAMES) {
      const description = DESCRIPTIONS[name];
      setHandler(defineSignal<[unknown]>(name), (body) => this.onSignal(name, body), { description });
      setHandler(defineUpdate<void, [unknown]>(name), (body) => this.onUpdate(name, body), {
        description,
        validator: (body) => throwIfRefused(screen(name, body)),
      });
    }
  }

  get isEmpty(): boolean {
    return this.letters.length === 0;
  }

  /**
   * Temporal hands a worker the signals before the cancel, in whatever order they came. So a cancel goes ahead of the
   * inputs that wait, lest a vote sent after it release a payment.
   */
  post(happening: Happening, signal?: number): void {
    if (happening.type === "input") cutOffDepth(happening.body);
    const place = happening.type === "cancel" ? this.letters.findIndex((it) => it.happening.type === "input") : -1;
    this.letters.splice(place < 0 ? this.letters.length : place, 0, { happening, signal });
  }

  postFirst(happening: Happening): void {
    if (happening.type === "start") cutOffDepth(happening.input);
    this.letters.unshift({ happening });
  }

  take(run: Snapshot | undefined): Happening | Promise<Happening> {
    const { happening, signal } = this.letters.shift()!;
    if (happening.type !== "input" || signal === undefined || !run || happening.sentAt! < nextDeadline(run))
      return happening;
    return this.withTrueTime(happening, signal);
  }

  /** After an outage, the workflow's clock says the same of a timely signal as of a late one. Its history does not. */
  private async withTrueTime(happening: Extract<Happening, { type: "input" }>, signal: number): Promise<Happening> {
    if (signal >= this.signalTimes.from + this.signalTimes.times.length) {
      const options = { startToCloseTimeout: "15s", summary: "when was the signal sent?" } as const;
      this.signalTimes = {
        from: signal,
        times: await scheduleActivity<number[]>(ACTIVITIES.signalTimes, [signal], options),
      };
    }
    return { ...happening, sentAt: this.signalTimes.times[signal - this.signalTimes.from] ?? happening.sentAt };
  }

  answer({ ticket, refusal }: Receipt): void {
    this.callers.get(ticket)?.(refusal);
    this.callers.delete(ticket);
  }

  private onSignal(name: string, body: unknown): void {
    const signal = this.signals++;
    if (name === CANCEL_SIGNAL) {
      this.post({ type: "cancel" });
    } else if (name === FAMILY_SIGNALS.report && isRecord(body) && isRecord(body.view)) {
      this.post({ type: "report", report: body as unknown as Report });
    } else if (name === FAMILY_SIGNALS.parent && isRecord(body)) {
      const word = body as Word;
      this.post(
        "heardUntil" in word ? { type: "heard", until: word.heardUntil } : { ...word, type: "input", via: "parent" },
      );
    } else {
      this.post({ type: "input", name, body, via: "signal", sentAt: Date.now() }, signal);
    }
  }

  private async onUpdate(name: string, body: unknown): Promise<void> {
    const ticket = `u${++this.updates}_${workflowInfo().runId.slice(-10)}`;
    this.post({ type: "input", name, body, via: "update", ticket, sentAt: Date.now() });
    throwIfRefused(await new Promise<Refusal | undefined>((resolve) => this.callers.set(ticket, resolve)));
  }
}

function throwIfRefused(refusal: Refusal | undefined): void {
  if (refusal) throw ApplicationFailure.nonRetryable(wellFormed(refusal.message), refusal.code);
}

function nextDeadline(run: Snapshot): number {
  const approvals = viewOf(run).approvals.map(({ deadline }) =>
    deadline === undefined ? Infinity : Date.parse(deadline),
  );
  return Math.min(run.wake?.at ?? Infinity, run.visit.deadline ?? Infinity, ...approvals);
}
