// Asks a replayed execution, as it ends, all that a client could ask it by a query.
import { proxySinks, type WorkflowInterceptors } from "@temporalio/workflow";
import { readPages } from "../../src/machine/format/pages.js";

function ask(document) {
  const { handler } = globalThis.__TEMPORAL_ACTIVATOR__.queryHandlers.get("stateline.read");
  return readPages<never>(document, async (request) => handler(request));
}

async function answers() {
  const [snapshot, entries] = [await ask({ what: "snapshot" }), await ask({ what: "entries", after: 0 })];
  const [trace, past] = [[], []];
  for (let page; (page = await ask({ what: "trace", after: trace.at(-1)?.seq ?? 0 })).events.length > 0;)
    trace.push(...page.events);
  for (let step = 1; step <= snapshot.step; step++) past.push(await ask({ what: "past", step }));
  return { snapshot, entries, trace, past };
}

export const interceptors = (): WorkflowInterceptors => ({
  inbound: [
    {
      async execute(input, next) {
        try {
          return await next(input);
        } finally {
          if (globalThis.__TEMPORAL_ACTIVATOR__.queryHandlers.has("stateline.read"))
            proxySinks().test.tell(JSON.stringify(await answers()));
        }
      },
    },
  ],
});
