import { createMiddleware } from "hono/factory";
import type { Client } from "stateline/client";
import type { Shops } from "./database.js";
import type { Account, AccountOf, Area } from "./sessions.js";

/** What the routes work with. */
export interface Services {
  client: Client;
  shops: Shops;
  accountOf: AccountOf;
}

/** A failure goes to the page as a code, for which web/sentences.ts has the words. */
export function problem(code: string, status: number): Response {
  return Response.json({ code }, { status });
}

/** Lets only a signed-in account of this area through, as `c.var.account`. */
export function signedIn({ accountOf }: Services, area: Area) {
  return createMiddleware<{ Variables: { account: Account } }>(async (c, next) => {
    const account = accountOf(c.req.raw, area);
    if (!account) return problem("unauthorized", 401);
    c.set("account", account);
    await next();
    // A request that has waited for news may have outlived its session.
    if (!accountOf(c.req.raw, area)) c.res = problem("unauthorized", 401);
    return c.res;
  });
}
