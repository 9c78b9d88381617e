// For staff: their shop's inbox, and what they can do with a claim.
import { Hono, type Context } from "hono";
import { HTTPException } from "hono/http-exception";
import type { Status, TraceEvent } from "stateline/client";
import { fileResponse } from "stateline/http";
import { z } from "zod";
import { claim, priceOf, Refund, staffRole } from "./agent.js";
import { ownerOf } from "./database.js";
import { problem, signedIn, type Services } from "./services.js";
import type { Account } from "./sessions.js";
import { hasEnded, summariesOf } from "./summaries.js";

/** How many claims the inbox lists, beside all those that may need a person. */
const LISTED = { open: 50, ended: 20 };
const WAIT_MS = 25_000;

// Every action names what it answers, or has an `id`, so that one which is sent twice counts once.
const Action = z.discriminatedUnion("do", [
  z.object({ do: z.literal("approve"), approval: z.string(), refund: Refund }),
  z.object({ do: z.literal("reject"), approval: z.string(), reason: z.string().trim().min(1) }),
  z.object({ do: z.enum(["makeCall", "giveUp"]), call: z.string() }),
  z.object({ do: z.literal("reply"), id: z.string(), text: z.string() }),
  z.object({ do: z.enum(["takeOver", "handBack"]), id: z.string() }),
  z.object({ do: z.literal("retry") }),
]);

export type Action = z.input<typeof Action>;
export type Case = Status<typeof claim.contract> & {
  messages: Extract<TraceEvent, { text: string }>[];
  hasEnded: boolean;
  price: number;
  /** The call that staff are asked to approve. */
  refund?: z.output<typeof Refund>;
};

export function staffRoutes(services: Services) {
  const { client, shops } = services;

  /** Another shop's claim looks like one that does not exist. */
  function runOf(c: Context<{ Variables: { account: Account } }>) {
    const id = c.req.param("id") ?? "";
    if (ownerOf(shops, id)?.tenant !== c.var.account.tenant)
      throw new HTTPException(404, { res: problem("not-found", 404) });
    return client.get(claim, id);
  }

  async function caseOf(run: ReturnType<typeof runOf>): Promise<Case> {
    const [status, messages] = [await run.status({ recorded: true }), [] as Case["messages"]];
    for await (const event of run.events({ follow: false }))
      if (event.type === "message" || event.type === "reply") messages.push(event);
    const asked = status.approvals.find(({ tool, askUser }) => tool === "refund" && !askUser);
    const refund = asked && Refund.parse(asked.subject);
    return { ...status, messages, hasEnded: hasEnded(status), price: priceOf(status.data), refund };
  }

  return new Hono()
    .use(signedIn(services, "staff"))
    .get("/inbox", async (c) => {
      const [ids, room] = [new Array<string>(), { ...LISTED }];
      // Open runs come first.
      for await (const { id, waiting, outcome } of client.list({ agent: claim, tenant: c.var.account.tenant })) {
        if (outcome && room.ended-- === 0) break;
        if (outcome || (waiting && waiting !== "input") || room.open-- > 0) ids.push(id);
      }
      return c.json(await summariesOf(services, ids));
    })
    .get("/claims/:id", async (c) => {
      const [run, version] = [runOf(c), c.req.query("after") ?? "0"];
      if (!/^\d{1,15}$/.test(version)) return problem("invalid", 400);
      const after = Number(version);
      // With `after`, it waits a while for something new.
      const signal = AbortSignal.any([c.req.raw.signal, AbortSignal.timeout(WAIT_MS)]);
      try {
        if (after > 0) for await (const _event of run.events({ after, signal })) break;
      } catch (error) {
        if (!signal.aborted) throw error;
      }
      return c.json(await caseOf(run), 200, { "cache-control": "no-store, no-transform" });
    })
    .get("/claims/:id/files/:hash", async (c) => {
      const run = runOf(c);
      const sent = (await caseOf(run)).messages.flatMap(({ files = [] }) => files);
      const file = sent.find(({ hash }) => hash === c.req.param("hash"));
      return file ? fileResponse(file, await run.loadFile(file)) : problem("not-found", 404);
    })
    .post("/claims/:id", async (c) => {
      const run = runOf(c);
      const { data: action } = Action.safeParse(await c.req.json().catch(() => undefined));
      if (!action) return problem("invalid", 400);
      // The run believes `by`. It must come from the session, never from the request's body.
      const by = { id: c.var.account.id, roles: [staffRole(c.var.account.tenant)] };
      if (action.do === "approve") await run.decide(action.approval, { verdict: "approve", by, args: action.refund });
      else if (action.do === "reject")
        await run.decide(action.approval, { verdict: "reject", by, comment: action.reason });
      else if (action.do === "makeCall") await run.resolve(action.call, { retry: true }, { by });
      else if (action.do === "giveUp") await run.resolve(action.call, { error: "Staff gave the call up." }, { by });
      else if (action.do === "reply") await run.reply(action.text, { by, id: action.id });
      else if (action.do === "handBack") await run.release({ by, id: action.id });
      else if (action.do === "takeOver") await run.send("takeOver", null, { by, id: action.id });
      else await run.retry({ by });
      return c.body(null, 204);
    });
}
