// The routes by which `stateline/react` sends. Each takes one input, counts a repeat once, and answers 204 as soon as
// the run has it. The page hears the answer by following the chat.
import { z } from "zod";
import { REGION } from "../machine/format/wire.js";
import { hasQuestions, sendAnswers } from "./answers.js";
import { decoded, Id, MAX_PARTS, objectOf, parsed, parsedList } from "./body.js";
import { say } from "./inputs.js";
import { readJson } from "./json.js";
import type { Chat } from "./routes.js";
import { readBack } from "./turn.js";

const Message = z.object({
  id: Id,
  text: z.string(),
  /** The `version` that the page showed. The message answers no question that came later. */
  seen: z.int().min(0),
  // A browser may give a zone such as "Etc/Unknown", which must not keep its user from writing.
  timeZone: REGION.timeZone.catch(undefined),
  locale: REGION.locale.catch(undefined),
});
const File = z.object({ url: z.string(), mediaType: z.string(), filename: z.string().optional() });
const Confirmation = z.object({ question: Id, approved: z.boolean(), reason: z.string().optional() });

export async function takeMessage(chat: Chat): Promise<Response> {
  const { files = [], ...body } = objectOf(await bodyOf(chat), "body");
  const { id, text, ...rest } = parsed(Message, body, "body");
  const attached = parsedList(File, MAX_PARTS, files, "body.files").map(
    ({ url, mediaType, filename }) => ({ encoding: "url", value: url, mediaType, name: filename }) as const,
  );
  chat.rate.take(chat.run.id, "messages");
  await say(chat, { ...(await decoded(id, { text, files: attached }, chat.settings.maxBodyBytes)), ...rest });
  return new Response(null, { status: 204 });
}

export async function takeConfirmation(chat: Chat): Promise<Response> {
  const { question, approved, reason } = parsed(Confirmation, await bodyOf(chat), "body");
  const answers = [{ question, isApproved: approved, comment: reason }];
  const { events } = await readBack(chat.run, (events) => hasQuestions(events, answers));
  await sendAnswers(chat, answers, events);
  return new Response(null, { status: 204 });
}

async function bodyOf({ request, settings: { maxBodyBytes } }: Chat): Promise<unknown> {
  return (await readJson(request, { read: maxBodyBytes, kept: maxBodyBytes }, "Send less at once.")).value;
}
