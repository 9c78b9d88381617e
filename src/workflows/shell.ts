// The workflow's loop: take one event, journal its decision, apply what comes back, perform the commands.
// Unlike `step`, this layer is replayed. A change to what it asks of Temporal, or in what order, needs `patched()`.
import { allHandlersFinished, condition, proxySinks, type Sinks } from "@temporalio/workflow";
import type { Observation } from "../activities/protocol.js";
import type { Definition } from "../machine/definition.js";
import type { Command, Happening } from "../machine/events.js";
import { bytes } from "../machine/json.js";
import type { Ending } from "../machine/snapshot.js";
import { readInput, screen } from "../machine/step/screen.js";
import type { Refusal } from "../machine/types/status.js";
import { LIMITS, type InputName } from "../machine/wire.js";
import { Alarm } from "./alarm.js";
import { Calls } from "./calls.js";
import { Family } from "./family.js";
import { askForCancel, finish } from "./finish.js";
import { Journal } from "./journal.js";
import { Mailbox } from "./mailbox.js";
import { Notifier } from "./notifier.js";
import { firstEvent, type Origin } from "./origin.js";
import { Pace } from "./pace.js";
import { answerQueries } from "./queries.js";
import { RunRecord } from "./record.js";
import { Rollover } from "./rollover.js";
import { publish } from "./visibility.js";

const sinks = proxySinks<Sinks & { stateline: { observe(observation: Observation): void } }>();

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
  private readonly pace = new Pace();
  /** Calls that wait for a rollover, to be made by the next execution. */
  private held: Command[];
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
    this.mailbox.postFirst(carry ? { type: "resume" } : firstEvent(input, origin));
    if (carry) void this.family.watchAdopted(() => Object.keys(this.record.state!.snapshot.children));
    answerQueries({
      record: this.record,
      feed: this.calls.feed,
      isDeciding: () => this.deciding || !this.mailbox.isEmpty,
      answerLimit: () => (this.journal.environment.store ? LIMITS.page : LIMITS.inlineValue),
    });
  }

  cancel(): void {
    this.cancelRequested = true;
    this.post({ type: "cancel" });
  }

  async run(): Promise<unknown> {
    for (;;) {
      while (!this.mailbox.isEmpty) await this.decide();
      if (this.held.length > 0 && !this.isRollingOver()) {
        await this.performAll(this.held.splice(0), false);
        continue;
      }
      const { snapshot } = this.record.state!;
      this.alarm.set(snapshot.wake);
      publish(snapshot, this.journal.environment);

      await condition(() => !this.mailbox.isEmpty || this.canClose());

      if (!this.mailbox.isEmpty) this.pace.reset();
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
    const happening = await this.mailbox.take(before?.snapshot);
    if (happening.type !== "gone" || Object.hasOwn(before!.snapshot.children, happening.run)) {
      const { decision, size } = await this.journal.decide(before, { ...happening, now: Date.now() });
      const { self, startedAt } = this.record.apply(decision).snapshot;
      this.pace.add(size, 1);
      this.rollover.count(happening);
      if (decision.trace && this.journal.environment.observe)
        sinks.stateline.observe({ self, startedAt, events: decision.trace });
      for (const receipt of decision.receipts ?? []) this.mailbox.answer(receipt);
      await this.performAll(decision.commands ?? [], this.isRollingOver() || this.held.length > 0);
    }
    const lastResort = this.rollover.lastResort();
    if (lastResort) this.post(lastResort);
    this.deciding = false;
  }

  private async performAll(commands: Command[], holdCalls: boolean): Promise<void> {
    for (const command of commands) {
      if (holdCalls && (command.type === "model" || command.type === "tool")) {
        this.held.push(command);
        continue;
      }
      if (this.pace.isSpent) await this.pace.pause();
      this.pace.add(bytes(this.perform(command)));
    }
  }

  /** Returns what it put into history. */
  private perform(command: Command): unknown {
    const [state, { environment }] = [this.record.state!, this.journal];
    switch (command.type) {
      case "model":
        return this.calls.model(command, state, environment);
      case "tool":
        return this.calls.tool(command, state, environment);
      case "abort":
        return this.abort(command.id);
      case "finish":
        return void (this.ending = command.ending);
      case "notify":
        if (environment.notify) this.notifier.send(command.notification);
        return command;
      default:
        this.family.perform(command, state.snapshot);
        return command;
    }
  }

  private abort(id: string): void {
    const held = this.held.find((command) => "id" in command && command.id === id);
    if (!held) return this.calls.abort(id);
    this.held = this.held.filter((command) => command !== held);
    this.post({ type: held.type === "tool" ? "tool" : "model", id, outcome: { aborted: true, attempts: 0 } });
  }

  private isRollingOver(): boolean {
    return !this.ending && this.calls.isIdle && this.rollover.isDue(this.journal.environment);
  }

  private canClose(): boolean {
    return (this.ending !== undefined || this.isRollingOver()) && this.family.isIdle && allHandlersFinished();
  }

  private async rollOver(): Promise<void> {
    const remedy = await this.rollover.attempt(this.held, this.journal.environment);
    if (remedy) this.post(remedy);
  }
}
