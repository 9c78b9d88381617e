// The workflow's loop: take one event, journal its decision, apply what comes back, perform the commands.
// Unlike `step`, this layer is replayed. A change to what it asks of Temporal, or in what order, must
// depend on the snapshot's format, or on `patched()`.
// The SDK takes a stack trace for every promise, so the usual path awaits only what it must.
import { allHandlersFinished, condition } from "@temporalio/workflow";
import type { Definition } from "../machine/definition/definition.js";
import type { Refusal } from "../machine/definition/types/status.js";
import { parseInput } from "../machine/view/parse-input.js";
import { validateInput } from "../machine/view/validate-input.js";
import type { Command, TimedEvent, ToolCommand } from "../machine/format/events.js";
import { assertFormat } from "../machine/format/migrate.js";
import { modelVisit, type Ending, type RunState } from "../machine/format/snapshot.js";
import type { Entry, InputName } from "../machine/format/wire.js";
import {
  dispatch,
  isMessage,
  type CallCommand,
  type CommandHost,
  type RunMessage,
  type StartChildCommand,
} from "../runtime/dispatch.js";
import { RunRecord } from "../runtime/record.js";
import { bytes, own } from "../util/json.js";
import { Askers } from "./askers.js";
import { Calls } from "./calls.js";
import { EventQueue, type Post, type Posted } from "./event-queue.js";
import { askForCancel, finish } from "./finish.js";
import { HandOff } from "./hand-off.js";
import { Journal, type Recorded } from "./journal.js";
import type { Room } from "./large-reports.js";
import { observe } from "./observe.js";
import { firstEvent, memoField, type Origin } from "./origin.js";
import { Outbox } from "./outbox.js";
import { answerQueries } from "./queries.js";
import type { ReadAhead } from "./read-ahead.js";
import { RelatedRuns } from "./related-runs.js";
import { Rollover } from "./rollover.js";
import { Shortcut } from "./shortcut.js";
import { TaskBudget } from "./task-budget.js";
import { TheirCode } from "./their-code.js";
import { publish } from "./visibility.js";
import { WakeTimer } from "./wake-timer.js";

export class Shell {
  private readonly record: RunRecord;
  private readonly journal: Journal;
  private readonly queue: EventQueue;
  private readonly rollover: Rollover;
  private readonly outbox: Outbox;
  private readonly memo = memoField();
  private readonly post: Post = (event, source) => this.queue.post(event, source);
  private readonly shortcut = new Shortcut();
  private readonly calls = new Calls(this.post, this.shortcut);
  private readonly theirCode = new TheirCode(
    this.post,
    () => this.journal.environment,
    () => this.deciding || !this.queue.isEmpty,
  );
  private readonly askers: Askers;
  private readonly relatedRuns: RelatedRuns;
  private readonly room = (): Room => this.rollover.roomForReports(this.journal.environment);
  private readonly wakeTimer = new WakeTimer((at) => this.post({ type: "wake", at }));
  private readonly handOff = new HandOff(this.post);
  private readonly taskBudget = new TaskBudget();
  /** Calls that wait: for the events at hand, or for room in history once others have ended or in the next execution. */
  private held: CallCommand[];
  private ending?: Ending;
  private deciding = false;
  private cancelRequested = false;
  /** A decision has come by the shortcut, and nothing that the run has asked of Temporal since says so. */
  private needsCommand = false;
  /** For a client, where history lacks the events. */
  private readonly entries: Entry[] = [];

  private readonly host: CommandHost<Promise<void> | void> = {
    startCall: (command) => void this.held.push(command),
    abortCall: (id) => this.stopCall(id),
    withdrawCall: (id) => this.stopCall(id),
    startChild: (command) => this.send(command),
    send: (message) => this.send(message),
    notify: (command) => (this.journal.environment.notify ? this.send(command) : undefined),
    finish: (ending) => {
      this.ending = ending;
      // Only a refused rerun ends with calls held: those that a rollover had handed it.
      this.held = [];
    },
  };

  constructor(
    private readonly machine: Definition | undefined,
    input: unknown,
    origin: Origin,
    conversation: unknown,
    private readonly readAhead: ReadAhead,
  ) {
    const { carry } = origin;
    this.record = new RunRecord(carry);
    this.journal = new Journal(machine);
    this.rollover = new Rollover(this.record, conversation);
    this.outbox = new Outbox(this.record, () => this.journal.environment, carry?.outbox);
    this.held = carry?.held ?? [];
    this.relatedRuns = new RelatedRuns(this.post, origin);
    this.queue = new EventQueue(
      (name, body) => this.validate(name, body),
      (name, body) => this.relatedRuns.receive(name, body),
    );
    this.askers = new Askers(this.queue, (body) => this.validate("message", body));
    this.queue.postFirst(firstEvent(input, origin), ["start"]);
    if (carry) void this.relatedRuns.watchInheritedChildren(() => Object.keys(this.record.state!.snapshot.children));
    answerQueries({
      machine,
      record: this.record,
      entries: this.entries,
      feed: this.calls.feed,
      outbox: this.outbox,
      theirCode: this.theirCode,
      isDeciding: () => this.deciding || !this.queue.isEmpty || this.handOff.isUnderWay,
      isClosed: () => this.rollover.isDone || this.ending !== undefined,
      hasStore: () => this.journal.environment.store === true,
    });
  }

  cancel(): void {
    this.cancelRequested = true;
    this.post({ type: "cancel" });
  }

  async run(): Promise<unknown> {
    for (;;) {
      // Drain the events, starting the calls that each one leads to.
      if (!this.queue.isEmpty) await this.decideNextEvent();
      while (this.held[0] && this.mayStart(this.held[0])) {
        if (this.taskBudget.isSpent) await this.taskBudget.pause();
        this.startCall(this.held.shift()!);
      }
      if (!this.queue.isEmpty) continue;

      // Publish where the run stands, and wait for work.
      const { snapshot } = this.record.state!;
      this.wakeTimer.set(snapshot);
      this.theirCode.follow(this.record.snapshot!);
      this.taskBudget.add(this.outbox.send());
      this.relatedRuns.offers.answerAll(this.room);
      this.askers.answer(
        this.record.snapshot!,
        this.ending !== undefined || this.rollover.isDue(this.journal.environment),
        this.outbox,
      );
      publish(snapshot, this.journal.environment, this.machine, this.needsCommand ? this.shortcut.taken : undefined);
      this.needsCommand = false;
      await condition(
        () =>
          !this.queue.isEmpty ||
          this.canClose() ||
          this.rollover.isHistoryNearlyFull(this.journal.environment) ||
          this.relatedRuns.offers.next(this.room) !== undefined,
      );

      if (!this.queue.isEmpty) this.taskBudget.reset();
      else if (!this.canClose()) this.endIfOvergrown();
      else {
        // Close. An event may come during any step towards that, so each is followed by another round.
        const step = this.nextStepToClose();
        if (!step) return finish(this.ending!, snapshot.state);
        await step;
      }
    }
  }

  /** Undefined once nothing is left to do but finish. */
  private nextStepToClose(): Promise<unknown> | undefined {
    if (this.taskBudget.isSpent) return this.taskBudget.pause();
    const delivering = this.outbox.stepToClose(!this.ending, () => !this.queue.isEmpty);
    if (delivering) return delivering;
    if (!this.ending) return this.rollOver();
    const needsCancel = this.ending.outcome === "cancelled" && !this.cancelRequested;
    return needsCancel ? askForCancel().then(() => condition(() => this.cancelRequested)) : undefined;
  }

  private validate(name: InputName, body: unknown): Refusal | undefined {
    const { snapshot } = this.record;
    if (!snapshot) {
      const { problem } = parseInput(name, body);
      return problem === undefined ? undefined : { code: "invalid", message: problem };
    }
    const verdict = validateInput(this.machine, snapshot, name, body, Date.now());
    return "refusal" in verdict ? verdict.refusal : undefined;
  }

  private async decideNextEvent(): Promise<void> {
    this.deciding = true;
    if (this.taskBudget.isSpent) await this.taskBudget.pause();
    const before = this.record.state;
    const taken = this.queue.take(this.record.snapshot);
    const posted = taken instanceof Promise ? await taken : taken;
    const { event } = posted;
    this.relatedRuns.offers.note(event);
    // A child that has reported its end is also seen to close, which needs no decision.
    if (event.type !== "gone" || Object.hasOwn(before!.snapshot.children, event.run)) {
      const timed = { ...event, now: Date.now(), ...this.memo, ...(isMessage(event) && this.outbox.seen) };
      const offered = this.readAhead.isInTask
        ? this.shortcut.take(before, posted, timed, this.queue.hasInput)
        : undefined;
      this.needsCommand = offered !== undefined;
      const recorded = offered ?? (await this.decideInJournal(before, posted, timed));
      const { decision, size } = recorded;
      if (!this.journal.hasCauses) this.entries.push({ event: recorded.event, entry: recorded.entry });
      const { opened } = this.record;
      const { snapshot } = this.record.apply(event, decision);
      assertFormat(snapshot.format, "worker");
      this.taskBudget.add(size, 1);
      this.rollover.count(event, size);
      this.handOff.consider(event, before?.snapshot, snapshot);
      if (this.journal.environment.observe) observe(event, before?.snapshot, snapshot, opened, decision.trace);
      for (const receipt of decision.receipts ?? []) this.queue.answer(receipt);
      for (const command of decision.commands ?? []) {
        const sending = dispatch(command, this.host);
        if (sending) await sending;
      }
    }
    this.endIfOvergrown();
    this.deciding = false;
  }

  private async decideInJournal(
    state: RunState | undefined,
    { event, source }: Posted,
    timed: TimedEvent,
  ): Promise<Recorded> {
    const { environment } = this.journal;
    const circumstances = { source, strayed: this.shortcut.hasStrayed(event), taken: this.shortcut.taken };
    const recorded = await this.journal.decide(state, timed, circumstances);
    this.shortcut.journalled(recorded, this.journal.environment !== environment);
    return recorded;
  }

  private endIfOvergrown(): void {
    // It goes ahead of the waiting events, which might start more work.
    if (this.rollover.isHistoryNearlyFull(this.journal.environment))
      this.queue.postFirst(this.rollover.overgrownEvent());
  }

  private async send(command: StartChildCommand | RunMessage | Extract<Command, { type: "notify" }>): Promise<void> {
    if (this.taskBudget.isSpent) await this.taskBudget.pause();
    this.taskBudget.add(bytes(command));
    if (command.type === "notify") this.outbox.notify(command.notification);
    else this.relatedRuns.perform(command, this.record.state!.snapshot);
  }

  /** A write waits for the events at hand, which may stop it. Once a slow task has been cut in two, that would be too late. */
  private mayStart(command: CallCommand): boolean {
    const isWrite = command.type === "tool" && command.effect !== "read";
    if (isWrite && !this.queue.isEmpty && this.record.state!.snapshot.format >= 2) return false;
    return this.rollover.admitsCall(this.inFlight, this.journal.environment);
  }

  private get inFlight(): number {
    return this.calls.inFlight + this.theirCode.inFlight;
  }

  private startCall(command: CallCommand): void {
    const [state, { environment }] = [this.record.state!, this.journal];
    const made = this.shortcut.outcomeOf(command.id);
    if (made) return this.queue.postFirst(made.event, made.source);
    const task =
      command.type === "model" ? this.calls.model(command, state, environment) : this.startTool(command, state);
    this.taskBudget.add(bytes(task));
    // A call to another team's code is sent as it is, and its id names no decision.
    if (task !== command) this.needsCommand = false;
  }

  /** Returns what is sent. */
  private startTool(command: ToolCommand, state: RunState): unknown {
    const { environment } = this.journal;
    const target = own(environment.theirs, command.tool);
    if (!target) return this.calls.tool(command, state, environment);
    this.theirCode.start(command, target, state.snapshot);
    return command;
  }

  private stopCall(id: string): void {
    const held = this.held.find((command) => command.id === id);
    if (!held) {
      this.theirCode.abort(id);
      return this.calls.abort(id);
    }
    this.held = this.held.filter((command) => command !== held);
    this.post({ type: held.type, id, outcome: { aborted: true, attempts: 0 } });
  }

  private isRollingOver(): boolean {
    const snapshot = this.record.snapshot!;
    // Results that are about to join the transcript may be too large to carry until they have.
    if ((snapshot.busy && modelVisit(snapshot)?.round) || this.handOff.isUnderWay) return false;
    const { environment } = this.journal;
    if (this.ending || this.inFlight > 0) return false;
    return this.rollover.isDue(environment) || (this.held.length === 0 && this.rollover.suitsChat(environment));
  }

  private canClose(): boolean {
    const isIdle = this.relatedRuns.isIdle && this.outbox.mayClose;
    return (this.ending !== undefined || this.isRollingOver()) && isIdle && allHandlersFinished();
  }

  private async rollOver(): Promise<void> {
    const { offers, sender } = this.relatedRuns;
    const left = { held: this.held, outbox: this.outbox.carried, offers: offers.carried };
    const remedy = await this.rollover.attempt({ ...left, isOneOfMany: sender && true }, this.journal.environment);
    if (remedy) this.post(remedy);
  }
}
