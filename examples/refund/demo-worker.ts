// The demo's worker process. Its first attempt at a payment stalls after the money has moved, to be killed there.
import { createWorker, implement } from "stateline/worker";
import { refund } from "./agent.js";
import { demoModel } from "./demo-model.js";
import { refundHandlers } from "./tools.js";

const [address, namespace, taskQueue, database, ...flags] = process.argv.slice(2);
if (!database) throw new Error("This process is part of the demo. Run `npm run demo`.");
process.on("disconnect", () => process.kill(process.pid, "SIGKILL"));

const handlers = refundHandlers(database);
const model = demoModel(flags);
const tools = implement(refund, {
  ...handlers,
  async pay(args, context) {
    const result = handlers.pay(args, context);
    if (context.attempt === 1) await new Promise(() => process.send?.("paid"));
    return result;
  },
});

const worker = await createWorker({
  agents: new URL("./agent.ts", import.meta.url),
  models: { default: model },
  tools: [tools],
  failover: "2s",
  logLevel: "ERROR",
  address,
  namespace,
  taskQueue,
});
process.send?.("ready");
await worker.run();
