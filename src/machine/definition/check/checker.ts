import { millis } from "../../../util/duration.js";
import { listOf, quote } from "../../../util/text.js";
import { BACK, type Approvers, type Definition, type HandlersDef } from "../definition.js";
import { edgesOfRoute } from "../graph.js";
import { fieldsOf } from "../schema.js";
import type { Duration, Problem } from "../types/contract.js";
import { error, warning, type ProblemCode } from "./problem.js";

type NameKind = "state" | "tool" | "field" | "event";

/** Gathers problems. Its methods are the checks that several places in a machine need. */
export class Checker {
  readonly problems: Problem[] = [];
  /** The state that is being checked, which each problem names. */
  state?: string;
  private readonly known: Record<NameKind, string[]>;

  constructor(
    readonly machine: Definition,
    /** False once a schema has been found that cannot be turned into JSON Schema. */
    readonly hasSoundSchemas: boolean,
  ) {
    const { states, contract } = machine;
    this.known = {
      state: Object.keys(states),
      tool: Object.keys(contract.tools ?? {}),
      field: Object.keys(fieldsOf(contract.data)),
      event: Object.keys(contract.events ?? {}),
    };
  }

  report(code: ProblemCode, message: string, make = error): void {
    this.problems.push(make(code, message, this.state === undefined ? {} : { state: this.state }));
  }

  /** Reports each of the names that the machine does not have. `place` is the option's path. */
  expect(sort: NameKind, place: string, names: readonly string[] = []): void {
    const known = this.known[sort];
    for (const name of names.filter((name) => !known.includes(name))) {
      this.report(
        `unknown-${sort}`,
        `${place} names the ${sort} ${quote(name)}, which does not exist. Add it, or use one of: ${listOf(known)}.`,
      );
    }
  }

  /** `via` is the route's key. A `choose` has no order, and an event may be left for another handler. */
  route(place: string, route: HandlersDef | undefined, via = place): void {
    const edges = edgesOfRoute(route ?? []);
    this.expect(
      "state",
      place,
      edges.flatMap(({ to = BACK }) => (to === BACK ? [] : to)),
    );
    if (via === "choose") return;
    if (edges.at(-1)?.when && !via.startsWith("on.")) {
      this.report(
        "guarded-last-edge",
        `The last edge of ${place} has a \`when\`, so the run may have nowhere to go. Add an edge without one.`,
      );
    }
    if (edges.slice(0, -1).some(({ when }) => !when)) {
      this.report(
        "unguarded-edge",
        `An edge of ${place} has no \`when\` but is not the last, so those after it are never taken. Guard it, or move it last.`,
      );
    }
  }

  approvers(
    place: string,
    { askUser, roles, exclude, distinct, quorum, escalate }: Approvers,
    deadline: Duration | undefined,
  ): void {
    if (askUser && (roles || exclude || distinct || quorum || escalate)) {
      this.report(
        "conflicting-options",
        `${place} has \`askUser\`, which takes no \`roles\`, \`exclude\`, \`distinct\`, \`quorum\` or \`escalate\`. Remove one side.`,
      );
    }
    if (escalate && deadline && millis(escalate.after) >= millis(deadline)) {
      this.report(
        "late-escalation",
        `${place} expires before it escalates. Make \`escalate.after\` shorter than the deadline.`,
        warning,
      );
    }
  }
}
