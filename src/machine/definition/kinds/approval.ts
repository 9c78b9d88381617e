// An `approval` state asks people, or the user, to approve a subject.
import { withDetail } from "../../../util/text.js";
import { APPROVER_OPTIONS, OPTION, stateOptions, WAITING_OPTIONS } from "../check/options.js";
import { fixed, readerOf, type Approvers, type BaseDef, type Fn, type RouteDef, type TextDef } from "../definition.js";
import type { StateKind } from "./kind.js";

export interface ApprovalDef extends BaseDef, Approvers {
  kind: "approval";
  reason: TextDef;
  subject: Fn;
  approved: RouteDef;
  rejected: RouteDef;
}

export const approval: StateKind<ApprovalDef> = {
  options() {
    const { text, fn, route } = OPTION;
    const required = { reason: text, subject: fn, approved: route, rejected: route };
    return stateOptions(required, { ...WAITING_OPTIONS, ...APPROVER_OPTIONS });
  },
  routes: ({ approved, rejected }) => ({ approved, rejected }),
  passingRoutes: ["approved"],
  uses: (state) => ({ model: readerOf(state) }),
  check: (state, checker, place) => checker.approvers(place, state, state.timeout?.after),
  describe: ({ askUser, roles }) => withDetail("approval", askUser ? "the user" : fixed(roles)?.join(" or ")),
  shape: "hexagon",
  madeFromData: ({ subject, reason }) => [subject, reason],
  // Its `timeout` becomes the approval's own deadline.
  isTimed: () => false,
};
