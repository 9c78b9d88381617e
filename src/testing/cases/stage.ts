// The world in which a case is played. It holds each call back, so that the player can say who answers it, and when.
import { randomUUID } from "node:crypto";
import type { Models } from "../../interfaces/model.js";
import type { Agent } from "../../machine/definition/types/contract.js";
import type { Usage } from "../../machine/definition/types/status.js";
import type { ModelOutcome, RunEvent, ToolOutcome } from "../../machine/format/events.js";
import type { Parts } from "../../worker/implement.js";
import { VirtualClock } from "../world/clock.js";
import { World, type SimulatedRun } from "../world/world.js";
import type { Asker } from "./ask.js";
import type { Case } from "./case.js";
import { RunNames } from "./names.js";
import type { Decided } from "./record.js";
import { Recording, storeOf, type HeldCall } from "./recording.js";

export interface StageOptions {
  /** They answer the run's requests. Without them the recording does. */
  models?: Models;
  /** The key of the model for a state, in place of the machine's own. */
  modelOf?(state: string, agent: string): string | undefined;
  /** For the calls that have no recorded result. */
  tools?: readonly Parts[];
  /** Lets those be writes. */
  writes?: boolean;
  hasStore?: boolean;
  onDecision?(decided: Decided): void;
}

/** Where a run first did something else than its recording. */
export interface Departure {
  /** The index in the case's `timeline` of the entry that was due. */
  entry: number;
  /** The child that left, if it was one. */
  run?: string;
  state: string;
  message: string;
}

/** A tool call, and who answered it: the case's timeline, its `results`, or the tool's own code. */
export interface PlayedCall {
  tool: string;
  args: unknown;
  source: "recording" | "results" | "tool";
}

export class Stage {
  readonly clock: VirtualClock;
  readonly world: World;
  readonly root: SimulatedRun;
  readonly recording: Recording;
  readonly asker: Asker;
  readonly names = new RunNames();
  readonly held = new Set<HeldCall>();
  /** The calls that real models and tools are at work on. */
  readonly begun = new Set<string>();
  readonly calls: PlayedCall[] = [];
  /** The names of the models that have answered, other than from the recording. */
  readonly answerers = new Set<string>();
  /** The writes that real tools have been given. */
  writes = 0;
  userUsage?: Usage;
  left?: Departure;

  constructor(
    agent: Agent,
    readonly played: Case,
    readonly options: StageOptions,
    signal: AbortSignal,
  ) {
    const { models = {}, tools = [], writes, hasStore } = options;
    const [memo, store] = [played.memo ?? {}, storeOf(played)];
    this.clock = new VirtualClock(played.startedAt ? Date.parse(played.startedAt) : Date.now());
    this.recording = new Recording(played.timeline, this.clock.now);
    this.world = new World(agent, {
      ...{ clock: this.clock, models, tools, memo, store, hasStore: Boolean(hasStore || played.files) },
      // A real write must not have the idempotency key of one in the recorded run.
      key: (!writes && played.key) || randomUUID(),
      holdCall: (run, command) => {
        const { state } = run;
        const model = command.type === "model" && options.modelOf?.(state.snapshot.state, run.self.agent);
        this.held.add({ run, state, command: model ? { ...command, model } : command });
      },
      onDecision: (event, decision, run) => this.hear(run, { event, decision, state: run.state }),
    });
    this.asker = { models, memo, store: this.world.store, signal };
    this.root = this.world.start(played.id, played.input);
  }

  runNamed(name: string | undefined): SimulatedRun | undefined {
    return name === undefined
      ? this.root
      : [...this.world.runs.values()].find(({ self }) => this.names.of(self.id) === name);
  }

  answer(call: HeldCall, outcome: ModelOutcome | ToolOutcome, source: PlayedCall["source"] = "recording"): void {
    const { run, command } = call;
    this.held.delete(call);
    if (command.type === "tool" && !("aborted" in outcome))
      this.calls.push({ tool: command.tool, args: command.args, source });
    this.world.post(run, { type: command.type, id: command.id, outcome } as RunEvent);
  }

  /** Hands a call to the real model or tool. */
  begin(call: HeldCall): void {
    const { run, command, state } = call;
    this.held.delete(call);
    this.world.startCall(run, command, state);
    this.begun.add(`${run.self.id} ${command.id}`);
    if (command.type !== "tool") return;
    this.calls.push({ tool: command.tool, args: command.args, source: "tool" });
    if (command.effect !== "read") this.writes++;
  }

  private hear(run: SimulatedRun, decided: Decided): void {
    const { event, decision } = decided;
    this.names.hear(run.self.id, decision);
    const wasBegun =
      (event.type === "model" || event.type === "tool") && this.begun.delete(`${run.self.id} ${event.id}`);
    if (wasBegun && "answer" in event.outcome) this.answerers.add(event.outcome.answer.model);
    for (const command of decision.commands ?? [])
      if (command.type === "abort" || command.type === "withdraw")
        for (const call of this.held) if (call.run === run && call.command.id === command.id) call.isAborted = true;
    this.options.onDecision?.(decided);
  }
}
