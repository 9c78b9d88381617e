// A run and its descendants in memory. It stands in for Temporal and the workflow shell; `step` is the real one.
import { setImmediate } from "node:timers/promises";
import type { NotifyHandler } from "../../activities/outbox.js";
import type { FileStore } from "../../interfaces/file-store.js";
import type { Models } from "../../interfaces/model.js";
import type { Definition } from "../../machine/definition/definition.js";
import type { Agent } from "../../machine/definition/types/contract.js";
import type { Refusal, TraceEvent } from "../../machine/definition/types/status.js";
import { step } from "../../machine/step.js";
import { unwantedWriteOf } from "../../machine/view/unwanted.js";
import { validateInput } from "../../machine/view/validate-input.js";
import type { Decision, RunEvent, TimedEvent, ToolCommand, ToolOutcome } from "../../machine/format/events.js";
import { applyPatch } from "../../machine/format/patch.js";
import type { Amounts, Identity, Inherited, RunState } from "../../machine/format/snapshot.js";
import type { InputName } from "../../machine/format/wire.js";
import type { DeliverHandler } from "../../runtime/deliver.js";
import {
  dispatch,
  isMessage,
  eventFromParent,
  type CallCommand,
  type CommandHost,
  type RunMessage,
} from "../../runtime/dispatch.js";
import { ModelFiles } from "../../runtime/model-files.js";
import type { TheirTool } from "../../runtime/their-code.js";
import { own } from "../../util/json.js";
import { theirToolsOf, type Parts } from "../../worker/implement.js";
import { modelJob, questionOf, toolJob, type AroundTool, type LiveCall, type Setting } from "./calls.js";
import type { Clock } from "./clock.js";
import { memoryFileStore } from "./file-store.js";
import { Jobs, type Job } from "./jobs.js";
import { expectModel, findTool, machinesOf } from "./lookup.js";
import { Outbox } from "./outbox.js";
import { theirJob } from "./their-calls.js";
import { overWire } from "./wire.js";

export interface WorldOptions {
  clock: Clock;
  /** Unique to the root run. Call ids and idempotency keys come from it. */
  key: string;
  models: Models;
  tools: readonly Parts[];
  notify?: NotifyHandler;
  deliver?: DeliverHandler;
  memo?: Record<string, string>;
  hasStore?: boolean;
  /** With `hasStore`: the store, in place of an empty one. */
  store?: FileStore;
  aroundTool?: AroundTool;
  /** Takes each call in place of the world. It must post the call's outcome, or hand the call back to `startCall`. */
  holdCall?(run: SimulatedRun, command: CallCommand): void;
  /** Hears each trace event of each run, once the run's state holds it. */
  onTrace?(event: TraceEvent, run: SimulatedRun): void;
  /** Hears each decision of each run, once the run's state holds it and before its commands are carried out. */
  onDecision?(event: TimedEvent, decision: Decision, run: SimulatedRun): void;
}

export interface SimulatedRun {
  readonly self: Identity;
  readonly machine: Definition;
  readonly trace: TraceEvent[];
  /** Set by the first decision, which is made before anyone can look. */
  state: RunState;
  alarm?: { at: number; stop(): void };
}

export class World {
  readonly runs = new Map<string, SimulatedRun>();
  readonly jobs: Jobs;
  readonly live = new Map<string, LiveCall>();
  readonly store: FileStore | undefined;
  /** What ended the test. Nothing moves after it. */
  failure?: Error;
  private readonly machines: Map<string, Definition>;
  private readonly setting: Setting;
  private readonly queue: [SimulatedRun, RunEvent][] = [];
  private readonly callers = new Map<string, (refusal?: Refusal) => void>();
  private readonly outbox: Outbox;
  /** The jobs of tools' workflows, by the workflows' ids. */
  private readonly workflows = new Map<string, string>();
  private readonly watchers = new Set<() => void>();
  private isDelivering = false;
  private tickets = 0;

  constructor(
    private readonly agent: Agent,
    private readonly options: WorldOptions,
  ) {
    const { clock, hasStore = false, memo = {}, aroundTool } = options;
    this.machines = machinesOf(agent);
    this.jobs = new Jobs(clock, () => this.changed());
    this.outbox = new Outbox(this, options);
    const store = (this.store = hasStore ? (options.store ?? memoryFileStore()) : undefined);
    const files = new ModelFiles(store);
    this.setting = {
      clock,
      models: options.models,
      store,
      files,
      memo,
      aroundTool,
      live: this.live,
      changed: () => this.changed(),
      fail: (error) => this.fail(error),
    };
  }

  start(id: string, input: unknown): SimulatedRun {
    return this.addRun({ id, rootId: id, agent: this.agent.contract.name, key: this.options.key }, input);
  }

  /** A run that has ended hears nothing more. */
  post(run: SimulatedRun, event: RunEvent): void {
    this.queue.push([run, event]);
    if (this.isDelivering) return;
    this.isDelivering = true;
    try {
      for (let next = this.queue.shift(); next && !this.failure; next = this.queue.shift()) this.decide(...next);
    } catch (error) {
      this.fail(error instanceof Error ? error : new Error(String(error)));
    }
    this.isDelivering = false;
    this.changed();
  }

  /** Events are decided at once, so the verdict is there on return, also where a child gives it. */
  update(run: SimulatedRun, name: InputName, sent: unknown, sentAt = this.options.clock.now): Refusal | undefined {
    const { snapshot } = run.state;
    if (snapshot.ended) return { code: "ended", message: `The run ${JSON.stringify(run.self.id)} has ended.` };
    const body = overWire(sent);
    const validated = validateInput(run.machine, snapshot, name, body, sentAt);
    if ("refusal" in validated) return validated.refusal;

    const ticket = `u${++this.tickets}`;
    let verdict: Refusal | undefined;
    this.callers.set(ticket, (refusal) => (verdict = refusal));
    this.post(run, { type: "input", name, body, via: "update", ticket, sentAt });
    if (this.callers.has(ticket))
      this.fail(new Error(`Stateline gave no verdict on the ${name}. This is its own fault.`));
    return verdict;
  }

  /** Stops all work, and makes every call on a run throw the error. */
  fail(error: Error): void {
    if (this.failure) return;
    this.failure = error;
    this.jobs.abortAll();
    for (const run of this.runs.values()) run.alarm?.stop();
    this.changed();
  }

  /** Lets everything that needs no I/O and no time happen. */
  async flush(): Promise<void> {
    await setImmediate();
    if (this.failure) throw this.failure;
  }

  /** Resolves at the next decision, or the end of an attempt. */
  async nextChange(signal?: AbortSignal): Promise<void> {
    if (this.failure) throw this.failure;
    signal?.throwIfAborted();
    let wake!: () => void;
    const woken = new Promise<void>((resolve) => (wake = resolve));
    this.watchers.add(wake);
    signal?.addEventListener("abort", wake);
    await woken;
    this.watchers.delete(wake);
    signal?.removeEventListener("abort", wake);
    signal?.throwIfAborted();
  }

  private changed(): void {
    for (const wake of this.watchers) wake();
  }

  private addRun(
    self: Identity,
    input: unknown,
    fromParent?: { allowance: Amounts; inherited?: Inherited },
  ): SimulatedRun {
    const run = { self, machine: this.machines.get(self.agent)!, trace: [] } as unknown as SimulatedRun;
    this.runs.set(self.id, run);
    this.post(run, { type: "start", self, input, ...fromParent });
    return run;
  }

  private decide(run: SimulatedRun, event: RunEvent): void {
    const { clock, onTrace, memo } = this.options;
    if (event.type !== "start" && run.state.snapshot.ended) return;
    const timed = overWire({ ...event, now: clock.now, memo, ...(isMessage(event) && this.outbox.seenIn(run)) });
    const decision = overWire(step(run.machine, run.state, timed));
    run.state = applyPatch(run.state, decision.patch);
    this.options.onDecision?.(timed, decision, run);
    for (const event of decision.trace ?? []) {
      run.trace.push(event);
      onTrace?.(event, run);
    }
    for (const { ticket, refusal } of decision.receipts ?? []) {
      this.callers.get(ticket)?.(refusal);
      this.callers.delete(ticket);
    }
    for (const command of decision.commands ?? []) dispatch(command, this.hostOf(run));
    for (const event of decision.trace ?? []) this.outbox.add(event, run);
    const unwanted = unwantedWriteOf(run.state.snapshot);
    if (unwanted) this.live.get(unwanted)?.unwanted.abort(new Error("The run no longer wants this call."));

    const at = run.state.snapshot.wake?.at;
    if (at === run.alarm?.at) return;
    run.alarm?.stop();
    const ring = (): void => {
      run.alarm = undefined;
      this.post(run, { type: "wake", at: clock.now });
    };
    run.alarm = at === undefined ? undefined : { at, stop: clock.at(at, ring) };
  }

  private hostOf(run: SimulatedRun): CommandHost<void> {
    const { self } = run;
    return {
      startCall: (command) =>
        this.options.holdCall ? this.options.holdCall(run, command) : this.startCall(run, command),
      abortCall: (id) => this.jobs.abort(`${self.id} ${id}`),
      // In memory a write begins as soon as it is decided.
      withdrawCall: () => undefined,
      startChild: ({ run: id, agent, input, allowance, key, inherited }) =>
        void this.addRun({ id, agent, key: key!, rootId: self.rootId, parent: self.id }, input, {
          allowance,
          inherited,
        }),
      send: (message) => {
        const to = this.runs.get(message.run);
        // Any other is a tool's workflow, which is only ever sent a cancel.
        if (to) this.post(to, eventOf(message));
        else this.jobs.abort(this.workflows.get(message.run)!);
      },
      notify: ({ notification }) => this.outbox.notify(notification),
      finish: () => undefined,
    };
  }

  /** `state` is the run as it was when it asked for the call. */
  startCall(run: SimulatedRun, command: CallCommand, state = run.state): void {
    const { self } = run;
    const { models, tools } = this.options;
    const { type, id } = command;
    const theirs = type === "tool" && own(theirToolsOf(tools, self.agent), command.tool);
    if (theirs) return this.startTheirs(run, command, theirs);
    if (type === "model") expectModel(models, command.model, state.snapshot.state);
    const job: Omit<Job<unknown>, "done"> = type === "model"
      ? modelJob(questionOf(command, state), this.setting)
      : toolJob(findTool(tools, self.agent, command.tool), command, state, this.setting);
    this.jobs.start(`${self.id} ${id}`, {
      ...job,
      done: (outcome) => this.post(run, { type, id, outcome } as RunEvent),
    });
  }

  private startTheirs(run: SimulatedRun, command: ToolCommand, theirs: TheirTool): void {
    const [{ id, tool }, { jobs }] = [command, this];
    const standIn = findTool(this.options.tools, run.self.agent, tool);
    const done = (outcome: ToolOutcome): void => this.post(run, { type: "tool", id, outcome });
    const made = theirJob(theirs, standIn, command, run.state, { ...this.setting, jobs });
    if ("outcome" in made) return done(made.outcome);
    const job = `${run.self.id} ${id}`;
    jobs.start(job, { ...made.job, done });
    if (made.workflow === undefined) return;
    this.workflows.set(made.workflow, job);
    const target = { type: theirs.type, taskQueue: theirs.taskQueue };
    this.post(run, { type: "opened", id, workflow: made.workflow, target });
  }
}

function eventOf(message: RunMessage): RunEvent {
  if (message.type === "tell") return eventFromParent(message.word);
  return message.type === "report" ? { type: "report", report: message.report } : { type: "cancel" };
}
