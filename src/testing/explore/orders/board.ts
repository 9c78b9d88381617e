// A run and its descendants as a position in a game. Nothing happens but by a move, each move is made at once, and a
// position can be forked. `step` is the real one. Word between a parent and its children takes no time.
import type { ModelRequest } from "../../../interfaces/model.js";
import type { Definition } from "../../../machine/definition/definition.js";
import type { Refusal, Status, TraceEvent } from "../../../machine/definition/types/status.js";
import { statusOf } from "../../../machine/view/status.js";
import { step } from "../../../machine/step.js";
import type { Command, ModelOutcome, RunEvent, ToolCommand, ToolOutcome } from "../../../machine/format/events.js";
import { applyPatch } from "../../../machine/format/patch.js";
import type { RunState } from "../../../machine/format/snapshot.js";
import type { InputName } from "../../../machine/format/wire.js";
import { eventFromParent } from "../../../runtime/dispatch.js";
import { deepFreeze } from "../../../util/json.js";
import { Judge } from "../judge/judge.js";
import { witness } from "../judge/witness.js";

export interface ModelCall {
  run: string;
  id: string;
  request: ModelRequest;
}

/** A write is `queued` until a worker takes it, and `withdrawn` if the run has asked it back before that. */
export interface ToolCall extends Pick<ToolCommand, "id" | "tool" | "args" | "effect" | "attempts"> {
  run: string;
  stage: "queued" | "withdrawn" | "begun";
}

export type Move =
  /** `shown` are the unread messages on the sender's page. */
  | { type: "input"; run: string; name: InputName; body: object; shown?: readonly string[] }
  | { type: "cancel" }
  /** The clock jumps to the next timer. */
  | { type: "wake" }
  | { type: "answer"; call: ModelCall; outcome: ModelOutcome }
  | { type: "begin"; call: ToolCall }
  | { type: "end"; call: ToolCall; outcome: ToolOutcome };

export interface Setup {
  /** The root's machine first. */
  machines: ReadonlyMap<string, Definition>;
  memo?: Record<string, string>;
  /** Freezes what `step` is given, so that it throws if it changes that. */
  isFrozen?: boolean;
}

export interface Played {
  /** The new trace events of every run. */
  trace: [run: string, event: TraceEvent][];
  refusal?: Refusal;
}

export const ROOT = "run";
const KEY = "00000000-0000-4000-8000-000000000000";
const TICKET = "move";

export class Board {
  runs: Readonly<Record<string, RunState>> = {};
  asking: readonly ModelCall[] = [];
  calling: readonly ToolCall[] = [];

  constructor(
    readonly setup: Setup,
    public now: number,
    readonly judge = new Judge(setup.machines, setup.memo),
  ) {}

  fork(): Board {
    const { runs, asking, calling } = this;
    return Object.assign(new Board(this.setup, this.now, this.judge.fork()), { runs, asking, calling });
  }

  statusOf(run = ROOT): Status {
    return statusOf(this.runs[run]!.snapshot);
  }

  machineOf(run: string): Definition {
    return this.setup.machines.get(this.runs[run]!.snapshot.self.agent)!;
  }

  /** The ids of the runs that have not ended. */
  get open(): string[] {
    return Object.keys(this.runs).filter((id) => !this.runs[id]!.snapshot.ended);
  }

  /** The earliest timer of any run. */
  get timer(): { run: string; at: number } | undefined {
    let first: { run: string; at: number } | undefined;
    for (const run in this.runs) {
      const { wake, ended } = this.runs[run]!.snapshot;
      if (wake && !ended && wake.at < (first?.at ?? Infinity)) first = { run, at: wake.at };
    }
    return first;
  }

  start(input: unknown): Played {
    const [agent] = this.setup.machines.keys();
    return this.deliver(ROOT, { type: "start", self: { id: ROOT, rootId: ROOT, agent: agent!, key: KEY }, input });
  }

  /** Each move takes a millisecond, since only a later message answers a question. */
  play(move: Move): Played {
    this.now++;
    switch (move.type) {
      case "input": {
        const { run, name, body, shown } = move;
        this.judge.looked(shown);
        const played = this.deliver(run, {
          type: "input",
          name,
          body,
          via: "update",
          ticket: TICKET,
          sentAt: this.now,
        });
        this.judge.looked();
        return played;
      }
      case "cancel":
        return this.deliver(ROOT, { type: "cancel" });
      case "wake": {
        const { run, at } = this.timer!;
        this.now = Math.max(this.now, at);
        return this.deliver(run, { type: "wake", at: this.now });
      }
      case "answer":
        this.asking = this.asking.filter((it) => it !== move.call);
        return this.deliver(move.call.run, { type: "model", id: move.call.id, outcome: move.outcome });
      case "begin": {
        const { run, id, tool, args } = move.call;
        this.restage(move.call, "begun");
        this.judge.began(run, id, tool, args);
        return { trace: [] };
      }
      case "end":
        this.calling = this.calling.filter((it) => it !== move.call);
        return this.deliver(move.call.run, { type: "tool", id: move.call.id, outcome: move.outcome });
    }
  }

  /** Decides on an event, and on all that follows from it with no further move. */
  private deliver(to: string, first: RunEvent): Played {
    const { machines, memo, isFrozen } = this.setup;
    const played: Played = { trace: [] };
    const queue: [string, RunEvent][] = [[to, first]];
    for (const [id, news] of queue) {
      const before = this.runs[id];
      if (before?.snapshot.ended) continue;
      const event = { ...news, now: this.now, memo };
      const machine = news.type === "start" ? machines.get(news.self.agent) : this.machineOf(id);
      const decision = isFrozen ? step(machine, deepFreeze(before), deepFreeze(event)) : step(machine, before, event);
      const state = applyPatch(before, decision.patch);
      this.runs = { ...this.runs, [id]: state };
      const requests = witness(this.judge, event, decision, state);
      for (const it of decision.trace ?? []) played.trace.push([id, it]);
      played.refusal ??= decision.receipts?.find(({ ticket }) => ticket === TICKET)?.refusal;
      for (const command of decision.commands ?? []) queue.push(...this.carryOut(id, command, requests));
      const { wake, busy } = state.snapshot;
      if (busy && wake) queue.push([id, { type: "wake", at: this.now }]);
    }
    return played;
  }

  /** Returns the events that the command leads to at once. */
  private carryOut(run: string, command: Command, requests: Map<string, ModelRequest>): [string, RunEvent][] {
    const isIt = (call: ModelCall | ToolCall): boolean => call.run === run && "id" in command && call.id === command.id;
    switch (command.type) {
      case "model":
        this.asking = [...this.asking, { run, id: command.id, request: requests.get(command.id)! }];
        return [];
      case "tool": {
        const { id, tool, args, effect, attempts } = command;
        const stage = effect === "read" ? "begun" : "queued";
        this.calling = [...this.calling, { run, id, tool, args, effect, attempts, stage }];
        return [];
      }
      case "abort": {
        const [{ id }, isModel, isTool] = [command, this.asking.some(isIt), this.calling.some(isIt)];
        this.asking = this.asking.filter((it) => !isIt(it));
        this.calling = this.calling.filter((it) => !isIt(it));
        if (isModel) return [[run, { type: "model", id, outcome: { aborted: true } }]];
        return isTool ? [[run, { type: "tool", id, outcome: { aborted: true, attempts: 1 } }]] : [];
      }
      case "withdraw": {
        const call = this.calling.find(isIt);
        if (call?.stage === "queued") this.restage(call, "withdrawn");
        return [];
      }
      case "startChild": {
        const { run: id, agent, key, ...rest } = command;
        return [[id, { ...rest, type: "start", self: { id, agent, key: key!, rootId: ROOT, parent: run } }]];
      }
      case "cancelChild":
        return [[command.run, { type: "cancel" }]];
      case "tell":
        return [[command.run, eventFromParent(command.word)]];
      case "report":
        return [[command.run, { type: "report", report: command.report }]];
      case "finish":
        this.asking = this.asking.filter((it) => it.run !== run);
        this.calling = this.calling.filter((it) => it.run !== run);
        return [];
      case "notify":
        return [];
    }
  }

  private restage(call: ToolCall, stage: ToolCall["stage"]): void {
    this.calling = this.calling.map((it) => (it === call ? { ...it, stage } : it));
  }
}
