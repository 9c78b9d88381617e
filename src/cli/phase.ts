// Where a run stands, for commands that wait for it.
import type { Status } from "../client.js";
import { hasEnded } from "../machine/view/phase.js";
import { heldNote, openCallNote } from "../present/waits.js";
import { describeApproval, describeBlock } from "./describe.js";
import { line, shellWord } from "./text.js";

/** What a settled run waits for, or how it ended. It is safe to print. */
export function describeWait(status: Status): string {
  const held = heldNote(status);
  return describePhase(status) + (held ? `\n${line(held)}` : "");
}

function describePhase(status: Status): string {
  const { id, state, phase, approvals, blocked } = status;
  if (hasEnded(status)) return line(`The run has ended as ${phase}, in ${state}.`);
  if (blocked) return describeBlock(id, blocked);
  if (status.paused) return `${line(`The run is paused in ${state}.`)} To go on: stateline resume ${shellWord(id)}`;
  const waits = line(`The run waits in ${state}`);
  if (approvals.length > 0)
    return [
      `${waits} for ${phase === "waiting_human" ? "staff" : "approval"}.`,
      ...approvals.map(describeApproval),
    ].join("\n");
  const open = status.openCalls?.filter(({ source }) => source !== "agent") ?? [];
  if (open.length > 0) return [`${waits} for a result.`, ...open.map((it) => line(`${openCallNote(it)}.`))].join("\n");
  return `${waits} for ${phase === "waiting_children" ? "its children" : "a message, an event or a timer"}.`;
}
