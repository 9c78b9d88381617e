// In a `human` state staff speak, and the model is silent. It opens an approval of a special sort, so that staff find
// it, and are notified of it, as they are of any other.
import { z } from "zod";
import { withDetail } from "../../../util/text.js";
import { APPROVER_OPTIONS, OPTION, stateOptions, WAITING_OPTIONS } from "../check/options.js";
import { fixed, type BaseDef, type NamesDef, type TextDef } from "../definition.js";
import type { StateKind } from "./kind.js";

export interface HumanDef extends BaseDef {
  kind: "human";
  reason: TextDef;
  roles?: NamesDef;
  passOn?: boolean;
}

export const human: StateKind<HumanDef> = {
  options() {
    const { meanwhile: _meanwhile, ...waiting } = WAITING_OPTIONS;
    const optional = { ...waiting, roles: APPROVER_OPTIONS.roles, update: OPTION.fn, passOn: z.boolean() };
    return stateOptions({ reason: OPTION.text, next: OPTION.route }, optional);
  },
  describe: ({ roles }) => withDetail("human", fixed(roles)?.join(" or ")),
  shape: "hexagon",
  awaits: () => ["message"],
  silencesModel: true,
};
