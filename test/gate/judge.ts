// Seeded orders over generated machines: npm run judge -- --orders 100000. `--show 17` prints one order.
import { parseArgs } from "node:util";
import { describeOrder, playOrders } from "./orders.js";

const { values } = parseArgs({
  options: {
    orders: { type: "string", default: "10000" },
    first: { type: "string", default: "0" },
    show: { type: "string" },
  },
});

if (values.show !== undefined) console.log(describeOrder(Number(values.show)));
else {
  const { orders, moves, paid, honest, broken, rules } = playOrders(Number(values.first), Number(values.orders));
  for (const { seed } of Object.values(rules)) console.log(`${describeOrder(seed)}\n`);
  const seconds = Math.round(process.cpuUsage().user / 1e6);
  console.log(`${orders} orders, ${honest} of them honest, with ${moves} moves, in ${seconds} s of CPU time.`);
  console.log(`${paid} paid (${((100 * paid) / orders).toFixed(1)}%), and ${broken} broke a rule.`);
  for (const [rule, found] of Object.entries(rules)) console.log(`  ${rule}: ${found.orders}`);
  process.exitCode = broken > 0 || paid <= orders / 2 ? 1 : 0;
}
