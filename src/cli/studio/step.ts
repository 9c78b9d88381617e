// One step of a run, in full.
import type { Link } from "../../client/link.js";
import { requestOf, type PastRequest } from "../../client/past-requests.js";
import { readEvents, readStep } from "../../client/past.js";
import type { Answer } from "../../machine/format/snapshot.js";
import { promptOf } from "./ask-again.js";
import { readDeeds, type Change } from "./deeds.js";

export interface StepDetail {
  changes: Change[];
  call?: PastRequest & { prompt: string };
  answer?: Pick<Answer, "text" | "calls" | "finish">;
}

export async function readStepDetail(link: Link, id: string, step: number): Promise<StepDetail> {
  const [{ state, answer }, { changes }, events] = await Promise.all([
    readStep(link, id, step),
    readDeeds(link, id),
    readEvents(link, id),
  ]);
  const request = requestOf(state, step, events);
  return {
    changes: changes.filter((change) => change.step === step),
    call: request && { ...request, prompt: promptOf(state) },
    answer: answer && { text: answer.text, calls: answer.calls, finish: answer.finish },
  };
}
