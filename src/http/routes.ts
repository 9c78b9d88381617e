// What all handlers share: finding a request's route, and going through `authorize` before it touches a run.
import type { Run } from "../client/types.js";
import { admit, Declined, type Admission } from "./access.js";
import { ChatId, parsed } from "./body.js";
import { asHttpError, HttpError, responseOf } from "./errors.js";
import type { Handler, Settings } from "./options.js";
import { Rate } from "./rate.js";
import { fileResponse } from "./responses.js";
import { eventAt } from "./turn.js";
import { IN_DATA, View } from "./view.js";

/** A run that a request may reach. */
export interface Chat extends Admission {
  settings: Settings;
  rate: Rate;
  request: Request;
  run: Run;
  view: View;
}

export type Route = (chat: Chat) => Promise<Response>;

/** Takes the route only if `authorize` lets the request reach the chat of this id. */
export type Authorized = (id: unknown, route: Route) => Promise<Response>;

/**
 * `root` answers at the base path, where the chat's id is in the body. `routes` are those below a chat's id, by method
 * and path. Every handler also serves a chat's files.
 */
export function serve(
  settings: Settings,
  root: (request: Request, authorized: Authorized) => Promise<Response>,
  routes: Record<string, Route | undefined> = {},
): Handler {
  const rate = new Rate(settings.maxPerMinute);

  async function answer(request: Request): Promise<Response> {
    const [id, ...rest] = segmentsOf(request, settings.basePath);
    if (id === undefined) return root(request, (given, route) => authorized(request, given, route));
    const key = `${request.method} ${rest.map((it, index) => (index > 0 ? "*" : it)).join("/")}`;
    const route = key === "GET files/*/*" ? (chat: Chat) => file(chat, Number(rest[1]), rest[2]!) : routes[key];
    if (!route) throw noSuchRoute();
    return authorized(request, id, route);
  }

  async function authorized(request: Request, given: unknown, route: Route): Promise<Response> {
    const id = parsed(ChatId, given, "The chat's id");
    try {
      const admission = await admit(settings, request, id);
      const run = settings.client.get(admission.access.run);
      return await route({ ...admission, settings, rate, request, run, view: new View(settings, id) });
    } catch (error) {
      if (error instanceof Declined) return error.response;
      throw error;
    }
  }

  return (request) => answer(request).catch((error: unknown) => responseOf(asHttpError(error, settings.onError)));
}

export function noSuchRoute(): HttpError {
  return new HttpError(404, "not-found", "There is no such route.");
}

function segmentsOf(request: Request, basePath: string): string[] {
  const { pathname } = new URL(request.url);
  if (!`${pathname}/`.startsWith(`${basePath}/`))
    throw new HttpError(404, "not-found", `This handler serves ${basePath}/. Give it its path as \`basePath\`.`);
  try {
    return pathname.slice(basePath.length).split("/").filter(Boolean).map(decodeURIComponent);
  } catch {
    throw new HttpError(400, "invalid", "The path is not validly encoded.");
  }
}

async function file({ run, view }: Chat, seq: number, hash: string): Promise<Response> {
  const source = seq === IN_DATA ? await run.status({ recorded: true }) : await eventAt(run, seq);
  const found = source && view.filesOf(source).find((it) => it.hash === hash);
  if (!found) throw new HttpError(404, "not-found", "This conversation has no such file.");
  return fileResponse(found, await run.loadFile(found));
}
