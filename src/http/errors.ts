// Turns failures into responses. A user is told only what is about their own request.
import { isRecord } from "../util/json.js";

export class HttpError extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

/** By the code, and not the class, which differs between the ES and the CommonJS build. */
export function codeOf(error: unknown): string | undefined {
  return isRecord(error) && typeof error.code === "string" ? error.code : undefined;
}

/** The same for a run that does not exist as for one that is someone else's. */
export function noSuchChat(): HttpError {
  return new HttpError(404, "not-found", "There is no such conversation.");
}

export function asHttpError(error: unknown, report: (error: unknown) => void): HttpError {
  if (error instanceof HttpError) return error;
  const code = codeOf(error);
  if (code === "run-not-found") return noSuchChat();
  if (error instanceof Error && error.name === "RefusedError") {
    if (code === "invalid") return new HttpError(400, code, error.message);
    if (code === "full") return new HttpError(429, code, "Too many messages are waiting. Send it again later.");
    if (code === "unheard")
      return new HttpError(
        409,
        code,
        "Your message was not sent: nobody can read messages in this conversation any more.",
      );
    if (code === "ended") return new HttpError(409, code, "This conversation has ended.");
  }
  report(error);
  return code === "unavailable"
    ? new HttpError(503, code, "The service is not answering. Try again in a moment.")
    : new HttpError(500, "internal", "Something went wrong on our side.");
}

/** Plain text, since `useChat` makes the body its error's message. */
export function responseOf({ status, code, message }: HttpError): Response {
  const headers = {
    "content-type": "text/plain; charset=utf-8",
    "x-content-type-options": "nosniff",
    "x-stateline-error": code,
  };
  return new Response(message, { status, headers });
}
