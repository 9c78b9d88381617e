// For staff: list open approvals, and decide on them.
import { Hono } from "hono";
import { HTTPException } from "hono/http-exception";
import type { Client } from "stateline/client";
import { z } from "zod";
import { refund } from "../refund/agent.js";
import { bodyOf, RUN_PREFIX, type Env } from "./http.js";

const Decision = z.strictObject({ verdict: z.enum(["approve", "reject"]), comment: z.string().optional() });

export function approvalRoutes(client: Client): Hono<Env> {
  const routes = new Hono<Env>();

  routes.use(async (c, next) => {
    if (c.var.user.roles.length === 0) throw new HTTPException(403, { message: "Approvals are for staff." });
    await next();
  });

  routes.get("/", async (c) => {
    const open = [];
    for await (const approval of client.approvals({ agent: refund, role: c.var.user.roles })) {
      if (!approval.run.startsWith(RUN_PREFIX)) continue;
      const order = approval.run.slice(RUN_PREFIX.length);
      open.push({ ...approval, url: `/approvals/${encodeURIComponent(order)}/${approval.id}` });
    }
    return c.json(open);
  });

  routes.post("/:order/:approval", async (c) => {
    const { order, approval } = c.req.param();
    const { id, roles, orders } = c.var.user;
    if (orders.includes(order)) throw new HTTPException(403, { message: "Nobody decides on their own refund." });
    const decision = await bodyOf(c, Decision);
    // The run believes `by`. It must come from the authentication, never from the request's body.
    await client.get(refund, RUN_PREFIX + order).decide(approval, { ...decision, by: { id, roles } });
    return c.body(null, 204);
  });

  return routes;
}
