// A `wait` state does nothing until its `on` takes a message or an event.
import { stateOptions, WAITING_OPTIONS } from "../check/options.js";
import type { BaseDef } from "../definition.js";
import type { StateKind } from "./kind.js";

export interface WaitDef extends BaseDef {
  kind: "wait";
}

export const wait: StateKind<WaitDef> = {
  options: () => stateOptions({}, WAITING_OPTIONS),
  describe: () => "wait",
  shape: "slanted",
  awaits: ({ on = {} }) => Object.keys(on),
  endsByHandler: true,
};
