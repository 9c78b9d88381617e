// Asks `authorize` what a request may reach: before it touches a run, and again after it has waited.
import { AsyncLocalStorage } from "node:async_hooks";
import { argumentError } from "../util/errors.js";
import type { Update } from "./conversation.js";
import { HttpError, noSuchChat } from "./errors.js";
import type { ChatAccess, Settings } from "./options.js";

/** Drafts and progress come many times a second, so for those one check lasts this long. */
const DRAFTS_CHECKED_MS = 1000;

/** `authorize` has given an answer of its own. A stream that has begun cannot send it, and ends with this error. */
export class Declined extends HttpError {
  constructor(readonly response: Response) {
    super(401, "unauthorized", "You no longer have access to this conversation.");
  }
}

export interface Admission {
  access: ChatAccess;
  /** Throws unless the request still reaches the same run, as the same person. */
  checkAgain(): Promise<void>;
}

export async function admit(settings: Settings, request: Request, chat: string): Promise<Admission> {
  async function ask(): Promise<ChatAccess> {
    const access = await settings.authorize(request, chat);
    if (!access) throw noSuchChat();
    // Some servers replace the class `Response` by one of their own.
    if (typeof access === "object" && "headers" in access) throw new Declined(access);
    if (typeof access.run !== "string" || typeof access.by?.id !== "string")
      throw argumentError("`authorize` must return { run, by: { id } }, a Response, or undefined.");
    return access;
  }

  // A framework may keep the request's cookies in its async context, which a stream has left.
  const inContext = AsyncLocalStorage.snapshot();
  const access = await ask();
  async function checkAgain(): Promise<void> {
    const now = await inContext(ask);
    if (now.run !== access.run || now.by.id !== access.by.id) throw noSuchChat();
  }
  return { access, checkAgain };
}

/** Passes a stream's updates on for as long as the request is authorized. */
export async function* whileAdmitted({ checkAgain }: Admission, updates: AsyncIterable<Update>): AsyncIterable<Update> {
  let checkedAt = performance.now();
  for await (const update of updates) {
    const isFleeting = update.type === "draft" || update.type === "progress";
    if (!isFleeting || performance.now() - checkedAt >= DRAFTS_CHECKED_MS) {
      await checkAgain();
      checkedAt = performance.now();
    }
    yield update;
  }
}
