import type { z } from "zod";
import type { Contract } from "../../machine/definition/types/contract.js";
import type { Status, TraceEvent } from "../../machine/definition/types/status.js";
import type { Implementation } from "../../worker/implement.js";
import type { ExploredCall } from "./tools.js";

export const START = new Date("2030-01-01T00:00:00Z");

/** Returns false, or throws, where it does not hold. */
export type Invariant<C extends Contract = Contract, N extends string = string> = (
  run: Status<C, N> & {
    trace: readonly TraceEvent<N>[];
    /** Oldest first, children's included. */
    calls: readonly ExploredCall[];
  },
) => boolean | void | Promise<boolean | void>;

export interface ExploreOptions<C extends Contract = Contract, N extends string = string> {
  /** By what each says. All are checked after every move. */
  invariants?: Record<string, Invariant<C, N>>;
  /** Made from the schema if left out. */
  inputs?: readonly z.input<C["input"]>[];
  /** What the user may say. */
  messages?: readonly string[];
  /** Values for fields of these names, in inputs, arguments, results and payloads. Hostile moves still make some up. */
  samples?: Record<string, readonly unknown[]>;
  /** Real tools, made afresh for each walk. Any other tool's results are made from its schema. */
  tools?: () => readonly Implementation[] | Promise<readonly Implementation[]>;
  memo?: Record<string, string>;
  /** When each walk starts; 2030-01-01 if left out. */
  now?: Date;
  /** Staff amend the data, and move the run to states that write, unless this is false. */
  amend?: boolean;
  /** Takes every order of up to this many moves, in place of seeded walks. */
  depth?: number;
  /** With `depth`: how many inputs that the run is not waiting for may come in one order; any number if left out. */
  surprises?: number;
  /** With `depth`: how often the same such input may come in one order; 1 if left out. */
  repeats?: number;
  /** 1 if left out. */
  seed?: number;
  /** 200 if left out. */
  walks?: number;
  /** The most in one walk; 100 if left out. */
  moves?: number;
  /** Takes only the walk that a failure names. */
  replay?: number;
}

export interface Exploration<N extends string = string> {
  /** 0 with `depth`. */
  walks: number;
  moves: number;
  /** With `depth`: the distinct states of the run that were reached, ids and times aside. Otherwise 0. */
  states: number;
  /** How many walks ended in each way, or with `depth` how many states. `open` ones ran out of moves, or had none left. */
  outcomes: Record<"completed" | "failed" | "cancelled" | "open", number>;
  /** A child's are written `agent: state`. */
  unreachedStates: (N | `${string}: ${string}`)[];
  /** Written `from → to (next[1])`. */
  unreachedEdges: string[];
}
