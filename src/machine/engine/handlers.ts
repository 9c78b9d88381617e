// Gives the events in the inbox to the `on` of the state, of its groups and of the machine, in that order.
import { own } from "../../util/json.js";
import type { HandlersDef } from "../definition/definition.js";
import { edgesOfRoute } from "../definition/graph.js";
import { ownersOf, type Owner } from "../definition/inheritance.js";
import { parse } from "../definition/schema.js";
import type { InboxItem } from "../format/snapshot.js";
import type { RunDraft } from "./draft.js";
import { addExit, isInterruptible, stopForExit } from "./exits.js";
import { isTimely, takeOut } from "./inbox.js";
import { runHandler } from "./transitions.js";

/** Takes the oldest item that a handler wants, and says whether there was one. */
export function handleEvent(draft: RunDraft): boolean {
  const { run, visit } = draft;
  // An approval that has closed is acted on first, since whatever is in the inbox now came after it.
  if (run.inbox.length === 0 || (visit.verdict && !visit.side)) return false;
  const owners = [[undefined, draft.state] as const, ...ownersOf(draft.machine, run.state)];
  for (const item of run.inbox) {
    const { name } = item;
    const takers = owners.filter(([, { on }]) => own(on, name) !== undefined);
    if (takers.length === 0 || (name === "message" && visit.side)) continue;
    if (!isTimely(draft, item)) return false;
    // A state hears its own events only once it has begun.
    if (!visit.begun && takers[0]![0] === undefined) return false;
    const extra = name === "message" ? { text: item.payload } : { payload: upgradePayload(draft, item) };
    if (takers.some(([owner, { on }]) => offer(draft, item, on![name]!, owner, extra))) return true;
  }
  return false;
}

function offer(draft: RunDraft, item: InboxItem, route: HandlersDef, owner: Owner | undefined, extra: object): boolean {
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
  takeOut(draft, [item]);
  if (to === undefined) {
    draft.trace({ type: "handled", name: item.name });
    runHandler(draft, via, handler, extra);
  } else {
    addExit(draft, { why: "edge", to, via, ...(Array.isArray(route) && { branch }), owner, extra });
    stopForExit(draft);
  }
  return true;
}

/** The event's schema may have changed while it waited in the inbox. */
function upgradePayload(draft: RunDraft, { name, payload }: InboxItem): unknown {
  const parsed = parse(own(draft.machine.contract.events, name)!, payload, "payload");
  if (parsed.problem === undefined) return parsed.value;
  throw new Error(`The waiting event ${name} no longer fits its schema: ${parsed.problem}. Widen the schema.`);
}
