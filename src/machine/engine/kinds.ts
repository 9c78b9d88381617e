// What the engine asks of each kind of state. `step` hands it the table, so that it imports none of them.
import type { StateDef } from "../definition/kinds/kind.js";
import type { Visit } from "../format/snapshot.js";
import type { RunDraft } from "./draft.js";

/** What states whose options are a `Def` do. Any part may throw: the move is then taken back, and the run blocks. */
export interface Behaviour<Def = StateDef, Stay = Visit> {
  /** Runs once in each visit, after the state's `reply`. */
  begin?(draft: RunDraft, state: Def, visit: Stay): void;
  /** Makes one move, such as starting a call or following a route. Returns false where it can only wait. */
  advance?(draft: RunDraft, state: Def, visit: Stay): boolean;
  /**
   * Tidies a visit whose work has stopped. Returns true to be called again in another move. `state` is undefined where
   * none of the machine's functions may run, as when a run that has a bug is cancelled.
   */
  windDown?(draft: RunDraft, state: Def | undefined, visit: Stay): boolean;
  /** Before a detour: what the visit is to go on with at "$back". If this gives nothing, `begin` runs again. */
  suspend?(visit: Stay): Partial<Stay> | undefined;
  /** Leaves without asking, after a correction, if what the state collects is known. Returns whether it did. */
  skip?(draft: RunDraft, state: Def): boolean;
  /** Fits a visit that has begun to today's `state`, or throws. */
  upgrade?(draft: RunDraft, state: Def, visit: Stay): void;
}

export type Kinds = Record<Visit["kind"], Behaviour> & {
  /** `advance` begins a side chat or makes its next move, and says whether it did. */
  sideChat: { advance(draft: RunDraft): boolean; close(draft: RunDraft): void };
};
