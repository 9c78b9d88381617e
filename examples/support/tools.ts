// The code behind the agent's tools. It runs in the worker.
import { sqliteMemory } from "stateline/memory";
import { implement, ToolError, type Implementation } from "stateline/worker";
import { ALREADY_REFUNDED, claim, customer } from "./agent.js";
import type { Shops } from "./database.js";

export function claimTools(shops: Shops): Implementation {
  const unrefunded = shops.prepare<[string | undefined], { order: string; item: string; cents: number }>(
    `SELECT id AS "order", item, cents FROM orders
     WHERE user = ? AND (id, item) NOT IN (SELECT orderId, item FROM refunds) ORDER BY rowid`,
  );
  const addRefund = shops.prepare("INSERT INTO refunds VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING");
  const findRefund = shops.prepare<[string, string], { cents: number }>(
    "SELECT cents FROM refunds WHERE idempotencyKey = ? AND claim = ?",
  );

  return implement(claim, {
    ...customer.handlers(sqliteMemory(shops)),
    listOrders: (_args, { run }) => unrefunded.all(run.memo.user),
    refund({ order, item, cents, payout }, { run, idempotencyKey }) {
      addRefund.run(idempotencyKey, run.id, order, item, cents, payout);
      // A retry finds its own row.
      const paid = findRefund.get(idempotencyKey, run.id);
      if (paid) return paid;
      // Another claim holds the key, so no earlier attempt of this call can have paid either.
      throw new ToolError("This item has already been refunded.", { code: ALREADY_REFUNDED, definitive: true });
    },
  });
}
