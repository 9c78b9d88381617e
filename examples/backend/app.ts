// An HTTP service in front of the refund agent. It holds no state: any number of copies can serve the same runs.
import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import type { Client } from "stateline/client";
import { approvalRoutes } from "./approvals.js";
import type { Authenticate } from "./auth.js";
import { answerError, type Env } from "./http.js";
import { refundRoutes } from "./refunds.js";

const MAX_BODY_BYTES = 100_000;

export function createApp(client: Client, authenticate: Authenticate): Hono<Env> {
  const app = new Hono<Env>();
  app.use(async (c, next) => {
    const token = /^Bearer (\S+)$/i.exec(c.req.header("Authorization") ?? "")?.[1];
    const user = token === undefined ? undefined : authenticate(token);
    if (!user) return c.json({ error: "Send a valid bearer token." }, 401, { "WWW-Authenticate": "Bearer" });
    c.set("user", user);
    return next();
  });
  app.use(
    bodyLimit({
      maxSize: MAX_BODY_BYTES,
      onError: (c) => c.json({ error: `A body may have ${MAX_BODY_BYTES} bytes at most.` }, 413),
    }),
  );
  app.route("/refunds", refundRoutes(client));
  app.route("/approvals", approvalRoutes(client));
  app.onError(answerError);
  return app;
}
