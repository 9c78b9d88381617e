// The workflow's loop: take one event, journal its decision, apply what comes back, perform the commands.
// Unlike `step`, this layer is replayed. A change to what it asks of Temporal, or in what order, must
// depend on the snapshot's format, or on `patched()`.
// The SDK takes a stack trace for every promise, so the usual path awaits only what it must.
import { allHandlersFinished, condition } from "@temporalio/workflow";
import type { Definition } from "../machine/definition.js";
import type { Command, Happening } from "../machine/events.js";
import { bytes } from "../machine/json.js";
import type { Ending } from "../machine/snapshot.js";
import { readInput, screen } from "../machine/step/screen.js";
import type { Refusal } from "../machine/types/status.js";
import type { InputName } from "../machine/wire.js";
import { Alarm } from "./alarm.js";
import { Calls } from "./calls.js";
import { Family, type FamilyCommand } from "./family.js";
import { askForCancel, finish } from "./finish.js";
import { HandOff } from "./hand-off.js";
import { Journal } from "./journal.js";
import { Mailbox } from "./mailbox.js";
import { Notifier } from "./notifier.js";
import { observe } from "./observe.js";
import { firstEvent, type CallCommand, type Origin } from "./origin.js";
import { Pace } from "./pace.js";
import { answerQueries } from "./queries.js";
import { RunRecord } from "./record.js";
import { Rollover } from "./rollover.js";
import { publish } from "./visibility.js";

export class Shell {
  private readonly record: RunRecord;
  private readonly journal: Journal;
  private readonly mailbox: Mailbox;
  private readonly rollover: Rollover;
  private readonly post = (happening: Happening): void => this.mailbox.post(happening);
  private readonly calls = new Calls(this.post);
  private readonly family = new Family(this.post);
  private readonly alarm = new Alarm((at) => this.post({ type: "wake", at }));
  private readonly notifier = new Notifier(() => this.journal.environment.heartbeatMs);
  private readonly handOff = new HandOff(this.post);
  private readonly pace = new Pace();
  /** Calls that wait for room in history: until others have ended, or for the next execution. */
  private held: CallCommand[];
  private ending?: Ending;
  private deciding = false;
  private cancelRequested = false;

  constructor(
    private readonly machine: Definition | undefined,
    input: unknown,
    origin: Origin,
  ) {
    const { carry } = origin;
    this.record = new RunRecord(carry);
    this.journal = new Journal(machine);
    this.rollover = new Rollover(this.record);
    this.held = carry?.held ?? [];
    this.mailbox = new Mailbox((name, body) => this.screen(name, body));
    this.mailbox.postFirst(firstEvent(input, origin));
    if (carry) void this.family.watchAdopted(() => Object.keys(this.record.state!.snapshot.children));
    answerQueries({
      machine,
      record: this.record,
      feed: this.calls.feed,
      isDeciding: () => this.deciding || !this.mailbox.isEmpty || this.handOff.isUnderWay,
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
      if (!this.mailbox.isEmpty) await this.decide();
      while (this.held.length > 0 && this.rollover.admitsCall(this.calls.inFlight, this.journal.environment)) {
        if (this.pace.isSpent) await this.pace.pause();
        this.startCall(this.held.shift()!);
      }
      if (!this.mailbox.isEmpty) continue;
      const { snapshot } = this.record.state!;
      this.alarm.set(snapshot.wake);
      publish(snapshot, this.journal.environment, this.machine);

      await condition(
        () => !this.mailbox.isEmpty || this.canClose() || this.rollover.isLastChance(this.journal.environment),
      );

      if (!this.mailbox.isEmpty) this.pace.reset();
      else if (!this.canClose()) this.endIfOvergrown();
      else if (this.pace.isSpent) await this.pace.pause();
      else if (!this.notifier.isIdle) await this.notifier.handOver();
      else if (!this.ending) await this.rollOver();
      else if (this.ending.outcome !== "cancelled" || this.cancelRequested) return finish(this.ending, snapshot.state);
      else await askForCancel().then(() => condition(() => this.cancelRequested));
    }
  }

  private screen(name: InputName, body: unknown): Refusal | undefined {
    const snapshot = this.record.state?.snapshot;
    if (!snapshot) {
      const { problem } = readInput(name, body);
      return problem === undefined ? undefined : { code: "invalid", message: problem };
    }
    const ruling = screen(this.machine, snapshot, name, body, Date.now());
    return "refusal" in ruling ? ruling.refusal : undefined;
  }

  private async decide(): Promise<void> {
    this.deciding = true;
    if (this.pace.isSpent) await this.pace.pause();
    const before = this.record.state;
    const taken = this.mailbox.take(before?.snapshot);
    const happening = taken instanceof Promise ? await taken : taken;
    if (happening.type !== "gone" || Object.hasOwn(before!.snapshot.children, happening.run)) {
      const { decision, size } = await this.journal.decide(before, { ...happening, now: Date.now() });
      const { opened } = this.record;
      const { snapshot } = this.record.apply(decision);
      this.pace.add(size, 1);
      this.rollover.count(happening, size);
      this.handOff.consider(happening, before?.snapshot, snapshot);
      if (this.journal.environment.observe) observe(happening, before?.snapshot, snapshot, opened, decision.trace);
      for (const receipt of decision.receipts ?? []) this.mailbox.answer(receipt);
      for (const command of decision.commands ?? []) {
        if (command.type === "model" || command.type === "tool") this.held.push(command);
        else if (command.type === "abort" || command.type === "withdraw") this.abort(command.id);
        else if (command.type === "finish") [this.ending, this.held] = [command.ending, []];
        else if (command.type !== "notify" || this.journal.environment.notify) await this.send(command);
      }
    }
    this.endIfOvergrown();
    this.deciding = false;
  }

  private endIfOvergrown(): void {
    // Ahead of the events that wait, which might start more work.
    if (this.rollover.isLastChance(this.journal.environment)) this.mailbox.postFirst(this.rollover.lastResort());
  }

  private async send(command: FamilyCommand | Extract<Command, { type: "notify" }>): Promise<void> {
    if (this.pace.isSpent) await this.pace.pause();
    this.pace.add(bytes(command));
    if (command.type === "notify") this.notifier.send(command.notification);
    else this.family.perform(command, this.record.state!.snapshot);
  }

  private startCall(command: CallCommand): void {
    const [state, { environment }] = [this.record.state!, this.journal];
    const task =
      command.type === "model"
        ? this.calls.model(command, state, environment)
        : this.calls.tool(command, state, environment);
    this.pace.add(bytes(task));
  }

  private abort(id: string): void {
    const held = this.held.find((command) => command.id === id);
    if (!held) return this.calls.abort(id);
    this.held = this.held.filter((command) => command !== held);
    this.post({ type: held.type, id, outcome: { aborted: true, attempts: 0 } });
  }

  private isRollingOver(): boolean {
    const { busy, visit } = this.record.state!.snapshot;
    // Results that are about to join the transcript may be too large to carry until they have.
    if ((busy && visit.round) || this.handOff.isUnderWay) return false;
    return !this.ending && this.calls.inFlight === 0 && this.rollover.isDue(this.journal.environment);
  }

  private canClose(): boolean {
    return (this.ending !== undefined || this.isRollingOver()) && this.family.isIdle && allHandlersFinished();
  }

  private async rollOver(): Promise<void> {
    const remedy = await this.rollover.attempt(this.held, this.journal.environment);
    if (remedy) this.post(remedy);
  }
}
