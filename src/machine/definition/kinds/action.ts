// An `action` state makes one tool call, with arguments from code. With no tool it only branches.
import { withDetail } from "../../../util/text.js";
import { OPTION, stateOptions, STEP_OPTIONS } from "../check/options.js";
import type { BaseDef, Fn, RouteDef } from "../definition.js";
import type { StateKind } from "./kind.js";

export interface ActionDef extends BaseDef {
  kind: "action";
  tool?: string;
  args?: Fn;
  rejected?: RouteDef;
}

export const action: StateKind<ActionDef> = {
  options(written) {
    const { name, fn, route } = OPTION;
    const optional = { ...STEP_OPTIONS, update: fn };
    return "tool" in written || "args" in written
      ? stateOptions({ tool: name, args: fn, next: route }, { ...optional, rejected: route })
      : stateOptions({ next: route }, optional);
  },
  routes: ({ rejected }) => ({ rejected }),
  uses: ({ tool }) => ({ tools: tool === undefined ? [] : [tool] }),
  describe: ({ tool }) => withDetail("action", tool),
  shape: "box",
  madeFromData: ({ args }) => [args],
};
