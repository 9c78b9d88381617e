// Sets up Temporal's runtime, once for all the test files that share a process.
import { DefaultLogger, Runtime } from "@temporalio/worker";

const INSTALLED = Symbol.for("stateline.test.runtime");

if (!(INSTALLED in globalThis)) {
  Object.assign(globalThis, { [INSTALLED]: true });
  // Tests make activities fail on purpose, and each failure is a warning.
  Runtime.install({
    logger: new DefaultLogger((process.env.TEST_LOG ?? "ERROR") as "ERROR"),
    telemetryOptions: { logging: { filter: { core: "ERROR" }, forward: {} } },
  });
}
