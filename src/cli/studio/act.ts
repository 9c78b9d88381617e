// What a person does to a run in the studio.
import type { Run } from "../../client.js";
import type { Person, Resolution } from "../../client/types.js";
import type { NewFile } from "../../index.js";
import { codedError } from "../../util/errors.js";
import { isRecord, type Fields } from "../../util/json.js";
import { localRegion } from "../region.js";

const by = { id: "studio" };

/** One that is sent again with its `id` counts once. The others name what they answer, or do no harm twice. */
export type Action = { id?: string } & (
  | { do: "say"; text: string; files: NewFile[] }
  | { do: "reply"; text: string }
  | { do: "send"; name: string; payload: unknown }
  | { do: "decide"; approval: string; votes?: number; verdict: "approve" | "reject"; args?: Fields; standing?: true }
  | { do: "revoke"; approval: string }
  | { do: "resolve"; call: string; outcome: Resolution }
  | { do: "answer"; call: string; outcome: { result: unknown } | { error: string } }
  | { do: "amend"; data?: Fields; to?: string; reason: string }
  | { do: "release" | "retry" | "stop" | "pause" | "resume" | "cancel" }
);

export async function act(run: Run, action: Action): Promise<void> {
  const { id } = action;
  switch (action.do) {
    case "say":
      return run.say(action.text, { id, files: action.files, ...localRegion() });
    case "send":
      return run.send(action.name, action.payload, { id, by });
    case "decide": {
      const { approval, verdict, args, standing } = action;
      // The run takes `null` for no edit, and would approve the call as it was.
      if (args !== undefined && !isRecord(args))
        throw codedError("invalid-argument", "An edit must be a JSON object that holds all of the call's arguments.");
      const vote = { by: await personAsked(run, approval, action.votes), standing };
      return run.decide(approval, args ? { ...vote, verdict: "approve", args } : { ...vote, verdict });
    }
    case "revoke":
      return run.revoke(action.approval, { by });
    case "resolve":
      return run.resolve(action.call, action.outcome, { by });
    case "answer":
      return run.answer(action.call, action.outcome, { by });
    case "reply":
      return run.reply(action.text, { id, by: await personAsked(run) });
    case "release":
      return run.release({ id, by: await personAsked(run) });
    case "amend":
      return run.amend({ id, data: action.data, to: action.to, reason: action.reason, by });
    case "cancel":
      return run.cancel({ id, by });
    case "retry":
    case "stop":
    case "pause":
    case "resume":
      return run[action.do]({ by });
    default:
      throw codedError("invalid-argument", "The studio has no such action.");
  }
}

/**
 * The developer stands in for whoever is asked, so each vote has the roles that it needs, and a name of its own.
 * The name follows the number of `votes` that the page showed, so a vote that is sent again is known as a repeat.
 * With no `id` it is the staff of a `human` state.
 */
async function personAsked(run: Run, id?: string, votes?: number): Promise<Person> {
  const approval = (await run.status()).approvals.find((it) =>
    id === undefined ? it.human : it.id === id || it.replaces?.includes(id),
  );
  const taken = [...(approval?.votes.slice(0, votes).map((vote) => vote.by.id) ?? []), ...(approval?.exclude ?? [])];
  let name = by.id;
  for (let number = 2; taken.includes(name); number++) name = `${by.id}-${number}`;
  return { id: approval?.askUser ? "user" : name, roles: approval?.roles };
}
