// SAMPLE sign-in: anyone may be any of these accounts. Replace this file with your own authentication.
import { randomUUID } from "node:crypto";
import { Hono } from "hono";
import { setCookie } from "hono/cookie";
import { parse } from "hono/utils/cookie";

/** Each has a cookie of its own, so that one browser can be a customer in one tab and staff in another. */
export type Area = "customer" | "staff";

export interface Account {
  id: string;
  area: Area;
  tenant: string;
  shop: string;
}

export type AccountOf = (request: Request, area: Area) => Account | undefined;

const SHOPS = { kitchen: "The Kitchen Shop", cycle: "The Cycle Shop" };
const ACCOUNTS = Object.entries(SHOPS).flatMap(([tenant, shop]) =>
  (["customer", "staff"] as const).map((area): Account => ({ id: `${tenant}-${area}`, area, tenant, shop })),
);

export function sampleSessions(): { routes: Hono; accountOf: AccountOf } {
  const sessions = new Map<string | undefined, Account>();
  const tokenOf = (request: Request, area: string) => parse(request.headers.get("cookie") ?? "")[area];
  const accountOf = (request: Request, area: string) => {
    const account = sessions.get(tokenOf(request, area));
    // Tabs share a cookie, so each page says whose name it shows. After a sign-in in another tab, it is refused.
    const shown = request.headers.get("x-account") ?? account?.id;
    return account?.area === area && account.id === shown ? account : undefined;
  };

  const routes = new Hono()
    .get("/:area", (c) => {
      const { area } = c.req.param();
      return c.json({ account: accountOf(c.req.raw, area), accounts: ACCOUNTS.filter((it) => it.area === area) });
    })
    .post("/:area/:id", (c) => {
      const account = ACCOUNTS.find(({ id }) => id === c.req.param("id"));
      if (!account) return c.notFound();
      sessions.delete(tokenOf(c.req.raw, account.area));
      const token = randomUUID();
      sessions.set(token, account);
      setCookie(c, account.area, token, { httpOnly: true, sameSite: "Strict" });
      return c.body(null, 204);
    })
    .delete("/:area", (c) => {
      sessions.delete(tokenOf(c.req.raw, c.req.param("area")));
      return c.body(null, 204);
    });
  return { routes, accountOf };
}
