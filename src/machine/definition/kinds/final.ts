// A `final` state ends the run.
import { z } from "zod";
import { withDetail } from "../../../util/text.js";
import { OPTION, stateOptions } from "../check/options.js";
import type { BaseDef, Fn, TextDef } from "../definition.js";
import type { Outcome } from "../types/contract.js";
import type { StateKind } from "./kind.js";

export interface FinalDef extends BaseDef {
  kind: "final";
  outcome?: Outcome;
  output?: Fn;
  reason?: TextDef;
}

export const final: StateKind<FinalDef> = {
  options: ({ outcome = "completed" }) =>
    outcome === "completed"
      ? stateOptions({ output: OPTION.fn }, { outcome: z.string() })
      : stateOptions({ outcome: z.enum(["completed", "failed", "cancelled"]) }, { reason: OPTION.text }),
  describe: ({ outcome = "completed" }) => withDetail("final", outcome),
  shape: "pill",
  endsRun: true,
};
