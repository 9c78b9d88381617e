// What a kind of state is, and the table of all kinds. docs/architecture.md shows how to add one.
import type { z } from "zod";
import { own, type Fields } from "../../util/json.js";
import { Checker } from "../definition/check/checker.js";
import type { RouteDef } from "../definition/definition.js";
import type { Schema } from "../definition/types/contract.js";
import type { UnknownState } from "../definition/types/states.js";
import { RunDraft } from "../engine/draft.js";
import type { Visit } from "../format/snapshot.js";
import { action } from "./action.js";
import { approval } from "./approval.js";
import { child, parallel } from "./children.js";
import { final } from "./final.js";
import { human } from "./human.js";
import { model } from "./model/model.js";
import { wait } from "./wait.js";

/** All that the rest of Stateline knows about states whose options are a `Def`. */
export interface StateKind<Def> {
  // What a state is, for `check`, workers and diagrams.

  /** The schema of its options. It may depend on which of them were written. */
  options(written: Fields): z.ZodType;
  /** Its ways out beside `next`, `on`, `timeout` and `onError`, each under its option's name, which `follow` is given too. */
  routes?(state: Def): Record<string, RouteDef | undefined>;
  /** The keys of those routes that satisfy an `after` policy, as `next` does. */
  passingRoutes?: readonly string[];
  /** What it needs from the worker, and the schemas that `check` must look at. */
  uses?(state: Def): {
    tools?: readonly string[];
    model?: string;
    agents?: unknown[];
    schemas?: Record<string, Schema>;
  };
  /** Reports what the schema cannot. `place` is the state's path, for messages. */
  check?(state: Def, checker: Checker, place: string): void;
  /** The line under its name in a diagram, such as "approval: finance". */
  describe(state: Def): string;
  shape: "box" | "rounded" | "slanted" | "hexagon" | "framed" | "pill";
  /** It has no way out, and no limit keeps a run from entering it. */
  endsRun?: true;
  /** It is meant to go on until the run is cancelled, so `check` only warns that it leads to no end. */
  mayStayForEver?(state: Def): boolean;
  /** The events that it waits for, with "message" for the user's messages. */
  awaits?(state: Def): string[];
  /** Its own `on` is how it finishes: that may take messages, and its edges satisfy an `after` policy. */
  endsByHandler?: true;
  /** A model talks with the user in it, and is offered the inherited `choose` edges. */
  isChat?(state: Def): boolean;
  /** No side chat answers in it. */
  silencesModel?: true;
  /** The data fields that it gets from the user. */
  collects?(state: Def): readonly string[];
  /** It does not talk with the user, so a yes that led here can still be taken back until a write begins. */
  keepsConsent?: true;
  /** To begin it again would repeat its work, so `check` lets no detour leave it. */
  cannotResume?: true;

  // What a state does. These may throw: the move is then taken back, and the run blocks.

  /** Runs once in each visit, after the state's `reply`. */
  begin?(draft: RunDraft, state: Def): void;
  /** Makes one move, such as starting a call or following a route. Returns false where it can only wait. */
  advance(draft: RunDraft, state: Def): boolean;
  /** Whether the engine is to count its `timeout` now. It does so from entry if this is left out. */
  isTimed?(state: Def, visit: Visit): boolean;
  /** The visit neither sees the shared transcript nor adds to it. */
  hasOwnThread?(state: Def): boolean;
  /**
   * Tidies a visit that a time-out, a failure or a cancel has stopped. Returns true to be called again in another move.
   * `state` is undefined where none of the machine's functions may run, as when a run that has a bug is cancelled.
   */
  windDown?(draft: RunDraft, state: Def | undefined): boolean;

  /** Before a detour: what the visit is to go on with at "$back". If this gives nothing, `begin` runs again. */
  suspend?(draft: RunDraft, state: Def): Partial<Visit> | undefined;
  /** Leaves without asking, after a correction, if what the state collects is known. Returns whether it did. */
  skip?(draft: RunDraft, state: Def): boolean;

  // What becomes of a visit after a deploy or a fork.

  /** Fits a visit that has begun to today's `state`, or throws. */
  upgrade?(draft: RunDraft, state: Def): void;
  /** The visit itself may have cleared this field, so its `requires` is not checked again. */
  mayClear?(state: Def, field: string): boolean;
  /** A fork goes on with a visit from where it was, rather than begin it afresh. */
  resumesInFork?: true;
  /** A fork does not inherit approvals. If it begins after this state, this opens the state's approval once more. */
  reapprove?(draft: RunDraft, state: Def, name: string): void;
}

/** A function, because the kinds import the engine and the engine imports this file. */
// eslint-disable-next-line @typescript-eslint/explicit-function-return-type -- `StateDef` is derived from it
function kinds() {
  return { model, action, wait, approval, human, child, parallel, final } satisfies Record<
    UnknownState["kind"],
    unknown
  >;
}

type DefOf<Kind> = Kind extends StateKind<infer Def> ? Def : never;
export type StateDef = DefOf<ReturnType<typeof kinds>[UnknownState["kind"]]>;

export function kindNames(): string[] {
  return Object.keys(kinds());
}

/** For a name that `check` has not vouched for. */
export function kindNamed(name: string): StateKind<StateDef> | undefined {
  return own<unknown>(kinds(), name) as StateKind<StateDef> | undefined;
}

/** The kind of a state, or of a visit. */
export function kindOf({ kind }: Pick<StateDef, "kind">): StateKind<StateDef> {
  return kindNamed(kind)!;
}
