// For customers: start a refund, talk to it, and watch it.
import { Hono, type Context } from "hono";
import { HTTPException } from "hono/http-exception";
import { streamSSE, type SSEMessage } from "hono/streaming";
import type { Client, Draft, TraceEvent } from "stateline/client";
import { z } from "zod";
import { refund } from "../refund/agent.js";
import { bodyOf, RUN_PREFIX, type Env } from "./http.js";

/** A caller that repeats `id` may send again after a time-out: the run drops the repeat. */
const Text = z.strictObject({ text: z.string().min(1), id: z.string().optional() });

export function refundRoutes(client: Client): Hono<Env> {
  const routes = new Hono<Env>();
  const runOf = (c: Context<Env>) => client.get(refund, RUN_PREFIX + ownOrder(c, c.req.param("order")));

  routes.post("/", async (c) => {
    const orderId = ownOrder(c, (await bodyOf(c, z.strictObject({ orderId: z.string() }))).orderId);
    await client.start(refund, { id: RUN_PREFIX + orderId, input: { orderId }, stream: true });
    return c.json({ url: `/refunds/${encodeURIComponent(orderId)}` }, 202);
  });

  routes.get("/:order", async (c) => {
    // The rest of a status is the shop's business: it holds the model's analysis and the votes.
    const { state, phase, settled, replies, output } = await runOf(c).status();
    return c.json({ state, phase, settled, replies, output });
  });

  routes.post("/:order/messages", async (c) => {
    const { text, id } = await bodyOf(c, Text);
    await runOf(c).say(text, { id });
    return c.body(null, 202);
  });

  routes.post("/:order/documents", async (c) => {
    const { text, id } = await bodyOf(c, Text);
    await runOf(c).send("documents", { text }, { id });
    return c.body(null, 202);
  });

  routes.get("/:order/events", async (c) => {
    const run = runOf(c);
    const after = Number(c.req.header("Last-Event-ID") ?? 0);
    if (!Number.isSafeInteger(after) || after < 0) throw new HTTPException(400, { message: "Bad Last-Event-ID." });
    const { phase, seq } = await run.status();
    // 204 tells a browser to stop reconnecting.
    if (after >= seq && ["completed", "failed", "cancelled"].includes(phase)) return c.body(null, 204);

    return streamSSE(c, async (stream) => {
      const gone = new AbortController();
      stream.onAbort(() => gone.abort());
      try {
        for await (const event of run.stream({ after, signal: gone.signal })) {
          const message = forCustomer(event);
          if (message) await stream.writeSSE(message);
        }
      } catch (error) {
        if (!gone.signal.aborted) throw error;
      }
    });
  });

  return routes;
}

/** Every route goes through this. Another customer's order looks like one that does not exist. */
function ownOrder(c: Context<Env>, order = ""): string {
  if (!c.var.user.orders.includes(order)) throw new HTTPException(404, { message: "There is no such order." });
  return order;
}

/** The customer's part of the trace. Drafts have no id, since they are not stored. */
function forCustomer(event: TraceEvent | Draft): SSEMessage | undefined {
  switch (event.type) {
    case "draft":
      return event.state === "receive" ? { event: "draft", data: JSON.stringify({ text: event.text }) } : undefined;
    case "message":
    case "reply":
      return { id: String(event.seq), event: event.type, data: JSON.stringify({ text: event.text }) };
    case "ended":
      return { id: String(event.seq), event: "ended", data: JSON.stringify({ outcome: event.outcome }) };
    default:
      return undefined;
  }
}
