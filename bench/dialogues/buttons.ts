// A recording has no answer to a question that its agent did not ask. So the corpus's labels press the button.
import type { Run, Status } from "stateline/client";
import { ANY, isSame, type Turn } from "./corpus.js";
import type { Position } from "./play.js";

/** An agent that asks once more than this for one message has its question left open. */
const MAX_DECLINED = 2;

export class Buttons {
  /** The confirmations that an agent asked for where the recorded one did not. */
  declined = 0;
  private readonly shown = new Set<string>();

  constructor(private readonly position: Position) {}

  /** Answers what the latest message has led to, and leaves open only what the recorded user has been asked. */
  async press(run: Pick<Run, "settled" | "decide">): Promise<Status> {
    for (const most = this.declined + MAX_DECLINED; ;) {
      const status = await run.settled();
      const question = status.approvals.find(({ id }) => !this.shown.has(id));
      if (!question) return status;
      this.shown.add(question.id);
      if (!question.grounding && (isConfirming(this.position.turn) || this.declined === most)) continue;
      if (!question.grounding) this.declined++;
      const isYes = question.grounding && Object.entries(question.subject as object).every((it) => this.isMeant(it));
      await run.decide(question.id, { verdict: isYes ? "approve" : "reject", by: { id: "user" } });
    }
  }

  /** Whether the user has given the value, or the next call has it. */
  private isMeant([slot, value]: [string, unknown]): boolean {
    const { dialogue, index, turn } = this.position;
    const call = dialogue.turns.slice(index).find((it) => it.call)?.call;
    return [...(turn.values[slot] ?? []), call?.args[slot] ?? ANY].some((it) => isSame(it, String(value ?? ANY)));
  }
}

/** After a write has failed, an offer of other values is a confirmation too. */
function isConfirming({ agentActs }: Turn): boolean {
  return agentActs.includes("CONFIRM") || (agentActs.includes("NOTIFY_FAILURE") && agentActs.includes("OFFER"));
}
