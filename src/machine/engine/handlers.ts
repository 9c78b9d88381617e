// Gives the events in the inbox to the `on` of the state, of its groups and of the machine, in that order.
import { own } from "../../util/json.js";
import type { HandlersDef } from "../definition/definition.js";
import { eventsOf, UNDELIVERED } from "../definition/events.js";
import { edgesOfRoute } from "../definition/graph.js";
import { ownersOf, type Owner } from "../definition/inheritance.js";
import { parse } from "../definition/schema.js";
import { hasBegun, type Input } from "../format/snapshot.js";
import { resetStepCount } from "./budget.js";
import type { RunDraft } from "./draft.js";
import { addExit, isInterruptible } from "./exits.js";
import { edit, takeMessages } from "./inbox.js";
import { stop } from "./stop.js";
import { runHandler } from "./transitions.js";

/** Takes the oldest item that a handler wants, and says whether there was one. */
export function handleEvent(draft: RunDraft): boolean {
  const { run } = draft;
  const { visit } = run;
  // An approval that has closed is acted on first, since whatever is in the inbox now came after it.
  if (run.inbox.length === 0 || ("verdict" in visit && visit.verdict && !visit.side)) return false;
  const owners = [[undefined, draft.state] as const, ...ownersOf(draft.machine, run.state)];
  for (const item of run.inbox) {
    const { name, place, status } = item;
    // No event overtakes a message that is being checked.
    if (place === "guardrail") return false;
    if (place !== "inbox" || (status !== "unread" && status !== "read")) continue;
    const takers = owners.filter(([, { on }]) => own(on, name) !== undefined);
    if (takers.length === 0 && name === UNDELIVERED) return drop(draft, item);
    if (takers.length === 0 || (name === "message" && visit.side)) continue;
    if (item.at >= (visit.deadline ?? Infinity)) return false;
    // A state hears its own events only once it has begun.
    if (!hasBegun(visit) && takers[0]![0] === undefined) return false;
    const extra =
      name === "message"
        ? { text: item.payload, attached: item.files ?? [] }
        : { payload: upgradePayload(draft, item) };
    if (takers.some(([owner, { on }]) => offer(draft, item, on![name]!, owner, extra))) return true;
    // It would be stale in a later state. Only an edge that is put off keeps it.
    if (name === UNDELIVERED && isInterruptible(draft)) return drop(draft, item);
  }
  return false;
}

function drop({ run }: RunDraft, item: Input): true {
  edit(run, ({ number }) => number === item.number && null);
  return true;
}

function offer(draft: RunDraft, item: Input, route: HandlersDef, owner: Owner | undefined, extra: object): boolean {
  const via = `on.${item.name}`;
  const handlers = edgesOfRoute(route);
  const branch = handlers.findIndex(
    ({ when }, index) => !when || draft.runUserFunction(`${via}[${index}].when`, when, extra),
  );
  const handler = handlers[branch];
  if (!handler) return false;
  const { to } = handler;
  // An edge that is put off leaves its event in the inbox, for the next state.
  if (to !== undefined && owner !== undefined && !isInterruptible(draft)) return false;
  takeMessages(draft, (it) => it === item);
  drop(draft, item);
  if (item.name === UNDELIVERED) delete draft.run.undelivered;
  resetStepCount(draft.run);
  if (to === undefined) {
    draft.trace({ type: "handled", name: item.name });
    runHandler(draft, via, handler, extra);
  } else {
    addExit(draft, { why: "edge", to, via, ...(Array.isArray(route) && { branch }), owner, extra });
    stop(draft, { why: "exit" });
  }
  return true;
}

/** The event's schema may have changed while it waited in the inbox. */
function upgradePayload(draft: RunDraft, { name, payload }: Input): unknown {
  const parsed = parse(own(eventsOf(draft.machine), name)!, payload, "payload");
  if (parsed.problem === undefined) return parsed.value;
  throw new Error(`The waiting event ${name} no longer fits its schema: ${parsed.problem}. Widen the schema.`);
}
