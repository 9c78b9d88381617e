// The code behind the agent's tools. It runs in the worker, where it may use anything in Node.
import { implement, ToolError, type Handlers, type Implementation } from "stateline/worker";
import { refund } from "./agent.js";
import { openShop, type Payment } from "./shop.js";

interface OrderRow {
  item: string;
  cents: number;
  daysSinceDelivery: number;
}

/** The tools, on the SQLite database at `path`. */
export function refundTools(path: string): Implementation {
  return implement(refund, refundHandlers(path));
}

export function refundHandlers(path: string) {
  const shop = openShop(path);
  const findOrder = shop.prepare<[string], OrderRow>("SELECT item, cents, daysSinceDelivery FROM orders WHERE id = ?");
  const findPayment = shop.prepare<[string], Payment>("SELECT * FROM payments WHERE orderId = ?");
  const addPayment = shop.prepare("INSERT INTO payments (orderId, cents, idempotencyKey) VALUES (?, ?, ?)");

  const payOnce = shop.transaction((orderId: string, cents: number, idempotencyKey: string) => {
    if (!findPayment.get(orderId)) addPayment.run(orderId, cents, idempotencyKey);
    return findPayment.get(orderId);
  });

  return {
    getOrder({ id }) {
      const order = findOrder.get(id);
      if (!order) throw new ToolError(`There is no order ${id}.`, { code: "not_found" });
      return { ...order, refunded: findPayment.get(id) !== undefined };
    },
    pay({ orderId, cents }, { idempotencyKey }) {
      const payment = payOnce.immediate(orderId, cents, idempotencyKey);
      // Every call for this order has the same key, and gets the same receipt. Another key is another system's.
      if (payment?.idempotencyKey !== idempotencyKey) {
        // The ledger shows that no attempt under this key has paid, so the refusal is definitive.
        throw new ToolError(`Order ${orderId} has already been refunded.`, { code: "refunded", definitive: true });
      }
      return { receipt: payment.receipt };
    },
  } satisfies Handlers<typeof refund.contract>;
}
