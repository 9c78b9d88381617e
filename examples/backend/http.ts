// What the routes share: the signed-in user, request bodies, and Stateline's errors as HTTP statuses.
import type { Context } from "hono";
import { HTTPException } from "hono/http-exception";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import { RefusedError, RunNotFoundError, UnavailableError } from "stateline/client";
import { z } from "zod";
import type { User } from "./auth.js";

export interface Env {
  Variables: { user: User };
}

/** One run for each order, so a second click on "refund" starts nothing new. */
export const RUN_PREFIX = "refund-of-";

const REFUSALS: Partial<Record<RefusedError["code"], ContentfulStatusCode>> = {
  invalid: 400,
  unentitled: 403,
  unknown: 404,
  expired: 410,
  full: 429,
};

export async function bodyOf<S extends z.ZodType>(c: Context, schema: S): Promise<z.output<S>> {
  const parsed = schema.safeParse(await c.req.json().catch(() => undefined));
  if (!parsed.success) throw new HTTPException(400, { message: z.prettifyError(parsed.error) });
  return parsed.data;
}

export function answerError(error: Error, c: Context): Response {
  if (error instanceof HTTPException) return c.json({ error: error.message }, error.status);
  if (error instanceof RefusedError)
    return c.json({ error: error.message, code: error.code }, REFUSALS[error.code] ?? 409);
  if (error instanceof RunNotFoundError) return c.json({ error: "There is no such refund." }, 404);
  console.error(error);
  if (error instanceof UnavailableError) return c.json({ error: "Try again shortly." }, 503);
  return c.json({ error: "Something went wrong." }, 500);
}
