// For customers: their claims, and the chat of each.
import { Hono } from "hono";
import { chatHandler } from "stateline/http";
import { claim } from "./agent.js";
import { ownerOf } from "./database.js";
import { problem, signedIn, type Services } from "./services.js";
import { summariesOf } from "./summaries.js";

export function customerRoutes(services: Services) {
  const { client, shops, accountOf } = services;
  const claimsOf = shops.prepare<[string], { id: string }>("SELECT id FROM claims WHERE user = ? ORDER BY rowid DESC");
  const addClaim = shops.prepare("INSERT OR IGNORE INTO claims (id, tenant, user) VALUES (?, ?, ?)");

  const chat = chatHandler({
    client,
    agent: claim,
    authorize(request, id) {
      const account = accountOf(request, "customer");
      if (!account) return problem("unauthorized", 401);
      return ownerOf(shops, id)?.user === account.id ? { run: id, by: { id: account.id } } : undefined;
    },
    // The model's assessment is for staff, so it is not listed.
    show: { data: ["orders", "item", "payout", "paidCents"] },
  });

  return (
    new Hono()
      .use(signedIn(services, "customer"))
      .all("/chat/*", (c) => chat(c.req.raw))
      .get("/claims", async (c) => {
        const ids = claimsOf.all(c.var.account.id).map(({ id }) => id);
        return c.json(await summariesOf(services, ids));
      })
      // The page makes up the id, so a request that is repeated makes one claim.
      .post("/claims/:id{claim-\\w{16}}", async (c) => {
        const [id, { id: user, tenant, shop }] = [c.req.param("id"), c.var.account];
        if ((ownerOf(shops, id)?.user ?? user) !== user) return problem("not-found", 404);
        // The run starts here, and not with the first message, because the agent speaks first.
        const run = await client.start(claim, { id, input: {}, memo: { tenant, shop, user }, stream: true });
        // A claim is listed once it has its data and its greeting.
        await run.settled();
        addClaim.run(id, tenant, user);
        return c.body(null, 204);
      })
      .post("/claims/:id/withdraw", async (c) => {
        const [id, user] = [c.req.param("id"), c.var.account.id];
        if (ownerOf(shops, id)?.user !== user) return problem("not-found", 404);
        await client.get(claim, id).send("withdraw", null, { by: { id: user }, id: "once" });
        return c.body(null, 204);
      })
  );
}
