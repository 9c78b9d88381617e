// Every order of moves up to a depth, breadth first, so that the first order to fail is a shortest one.
import { setImmediate } from "node:timers/promises";
import type { Definition } from "../../../machine/definition/definition.js";
import type { Approval, TraceEvent } from "../../../machine/definition/types/status.js";
import { own } from "../../../util/json.js";
import type { Coverage } from "../coverage.js";
import { faultOf, firstBroken, type Fault } from "../faults.js";
import { show } from "../harness.js";
import { START, type Exploration, type ExploreOptions } from "../options.js";
import type { ExploredCall } from "../tools.js";
import { Answers } from "./answers.js";
import { Board, ROOT, type Move, type Played } from "./board.js";
import { linesOf } from "./describe.js";
import { Digester } from "./digest.js";
import { Inputs, pagesAfter, type Offer } from "./inputs.js";
import { validVariantsOf } from "./variants.js";

const MESSAGES = ["Yes.", "Wait, no!"];
/** A search lets timers and other tests have a turn after this many moves. */
const MOVES_IN_A_ROW = 2000;

/** An order so far, from its last move back. The first has the run's input in place of a move. */
interface Order {
  earlier?: Order;
  move?: Move;
  input?: unknown;
  played: Played;
}

interface Position {
  board: Board;
  order: Order;
  pages: readonly Approval[];
  /** How often each input that nobody waited for has come. */
  unasked: Readonly<Record<string, number>>;
  events: Readonly<Record<string, number>>;
  calls: readonly (ExploredCall & { id: string })[];
  isAmended?: true;
}

type Totals = Pick<Exploration, "moves" | "outcomes" | "states">;

export class Search {
  private readonly totals: Totals = {
    moves: 0,
    states: 0,
    outcomes: { completed: 0, failed: 0, cancelled: 0, open: 0 },
  };
  private readonly seen = new Set<number>();
  private readonly start: number;
  private readonly digester: Digester;
  private readonly answers: Answers;
  private readonly inputs: Inputs;
  private next: Position[] = [];
  private failure?: { fault: Fault; path: string[] };

  constructor(
    private readonly machines: ReadonlyMap<string, Definition>,
    private readonly options: ExploreOptions,
    private readonly coverage: Coverage,
  ) {
    const { samples = {}, messages = MESSAGES, now = START, amend = true } = options;
    this.start = now.getTime();
    this.digester = new Digester(this.start);
    this.answers = new Answers(samples);
    this.inputs = new Inputs(messages, samples, this.answers, amend);
  }

  async run(depth: number): Promise<Totals & { failure?: Search["failure"] }> {
    const { machines, options } = this;
    const [root] = machines.values();
    for (const input of options.inputs ?? validVariantsOf(root!.contract.input, options.samples ?? {}, "the input")) {
      const board = new Board({ machines, memo: options.memo }, this.start);
      await this.reach(
        { board, order: { input, played: board.start(input) }, pages: [], unasked: {}, events: {}, calls: [] },
        true,
      );
    }
    for (let level = 1; level <= depth; level++) {
      const positions = this.next.reverse();
      this.next = [];
      for (let position = positions.pop(); position && !this.failure; position = positions.pop())
        for (const offer of this.countedMoves(position)) await this.take(position, offer, level < depth);
    }
    return { ...this.totals, failure: this.failure };
  }

  private countedMoves({ board, pages, unasked, events }: Position): Offer[] {
    const { repeats = 1, surprises = Infinity } = this.options;
    const total = Object.values(unasked).reduce((sum, count) => sum + count, 0);
    const offers = this.inputs.at(board, pages, (name) => own(events, name) ?? 0);
    const queued = board.calling.filter(({ stage }) => stage === "queued");
    const answers = [
      ...board.asking.flatMap((it) => this.answers.ofModel(it)),
      ...queued.flatMap((it) => this.answers.ofTool(board, it)),
    ];
    return [
      ...answers.map((move): Offer => [move]),
      ...offers.filter(([, name]) => name === undefined || (total < surprises && (own(unasked, name) ?? 0) < repeats)),
    ];
  }

  private async take(from: Position, [move, name]: Offer, goesOn: boolean): Promise<void> {
    if (this.failure) return;
    if (++this.totals.moves % MOVES_IN_A_ROW === 0) await setImmediate();
    const board = from.board.fork();
    const played = board.play(move);
    // A refused update never reaches a run.
    if (played.refusal) return;
    const isInput = move.type === "input";
    await this.reach(
      {
        board,
        order: { earlier: from.order, move, played },
        pages: from.pages,
        unasked: name === undefined ? from.unasked : plusOne(from.unasked, name),
        events:
          isInput && move.name === "event" ? plusOne(from.events, (move.body as { name: string }).name) : from.events,
        calls: callsAfter(from, move),
        isAmended: from.isAmended ?? ((isInput && move.name === "amend") || undefined),
      },
      goesOn,
    );
  }

  /** Judges a position. If it is new, the ends of its tool calls are taken at once, since they add nothing to the depth. */
  private async reach(position: Position, goesOn: boolean): Promise<void> {
    const { board, order, unasked, events, calls, isAmended } = position;
    const status = board.statusOf();
    for (const [run, event] of order.played.trace) this.coverage.note(board.machineOf(run), event, isAmended);
    const isIdle = board.asking.length + board.calling.length === 0 && !board.timer;
    const fault =
      faultOf(status, board.judge, isIdle, isAmended) ??
      (this.options.invariants && (await firstBroken(this.options, status, () => traceOf(order), calls)));
    if (fault) return void (this.failure = { fault, path: pathOf(order) });

    const pages = (position.pages = pagesAfter(position.pages, status));
    const isOver = !board.open.includes(ROOT);
    // A request is made from the run as it stood, so its offer and its length tell it from another.
    const asking = board.asking.map(({ run, request }) => [run, request.messages.length, request.tools.length]);
    const pending = [asking, board.calling, pages.map(({ unread }) => unread), unasked, events, isAmended];
    const key = this.digester.of([board.runs, board.judge.memory, this.options.invariants && calls, isOver || pending]);
    if (this.seen.has(key)) return;
    this.seen.add(key);
    this.totals.states++;
    this.totals.outcomes[isOver ? (status.phase as "completed") : "open"]++;
    if (isOver || status.blocked?.kind === "bug") return;

    if (goesOn) this.next.push(position);
    for (const call of board.calling)
      if (call.stage !== "queued")
        for (const move of this.answers.ofTool(board, call)) await this.take(position, [move], goesOn);
  }
}

function plusOne(counts: Readonly<Record<string, number>>, name: string): Record<string, number> {
  return { ...counts, [name]: (own(counts, name) ?? 0) + 1 };
}

/** A write is listed when it begins, and a read when it ends. */
function callsAfter({ board, calls }: Position, move: Move): Position["calls"] {
  if ((move.type !== "begin" && move.type !== "end") || move.call.stage === "withdrawn") return calls;
  const { run, id, tool, args } = move.call;
  const index = calls.findIndex((it) => it.run === run && it.id === id);
  const result = move.type === "end" && "result" in move.outcome ? { result: move.outcome.result } : {};
  if (index >= 0) return calls.with(index, { ...calls[index]!, ...result });
  return [...calls, { id, run, state: board.statusOf(run).state, tool, args, ...result }];
}

function movesOf(order: Order): Order[] {
  return [...(order.earlier ? movesOf(order.earlier) : []), order];
}

function traceOf(order: Order): TraceEvent[] {
  return movesOf(order).flatMap(({ played }) => played.trace.flatMap(([run, event]) => (run === ROOT ? event : [])));
}

function pathOf(order: Order): string[] {
  const moves = movesOf(order);
  return [
    `the run starts with ${show(moves[0]!.input)}`,
    ...moves.flatMap(({ move, played }) => linesOf(move, played)),
  ];
}
