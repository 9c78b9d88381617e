// Every order of the refund example, up to a depth: npm run judge:refund -- --depth 8
import { parseArgs } from "node:util";
import { exploreRefund } from "./refund-orders.js";

const { values } = parseArgs({ options: { depth: { type: "string", default: "8" } } });
console.log(await exploreRefund(Number(values.depth)));
const [seconds, megabytes] = [process.cpuUsage().user / 1e6, process.resourceUsage().maxRSS / 1e3].map(Math.round);
console.log(`${seconds} s of CPU time, and ${megabytes} MB.`);
