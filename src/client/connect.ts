import { channelsOf } from "../bus/channel.js";
import type { Agent } from "../machine/definition/types/contract.js";
import { withStore } from "../store/store.js";
import { millis } from "../util/duration.js";
import { checkOpenRuns } from "./check.js";
import { lazyConnection, openConnection } from "./connection.js";
import { Link } from "./link.js";
import { checkTenant, listApprovals, listRuns } from "./list.js";
import { LongPolls } from "./long-polls.js";
import { linked } from "./past.js";
import { runOf } from "./run.js";
import { settingsOf } from "./settings.js";
import { nameOf, start } from "./start.js";
import type { Client, ClientOptions, Run, StartOptions } from "./types.js";

/**
 * Connects to Temporal. One client serves a whole process.
 *
 * @example
 * ```ts
 * import { connect } from "stateline/client";
 *
 * const client = await connect();
 * const run = await client.start("refund", { id: "refund-1042", input: { orderId: "1042" } });
 * console.log((await run.ask("It arrived cracked.")).replies);
 * await client.close();
 * ```
 */
export async function connect(options: ClientOptions = {}): Promise<Client> {
  // Next.js loads a route as it builds the app, and never loads again a route that has once thrown.
  const { temporal, store, timeout = "8s", lazy = process.env.NEXT_RUNTIME !== undefined } = options;
  const settings = settingsOf(options, temporal?.namespace);
  const timeoutMs = millis(timeout);
  const channels = channelsOf(options.bus, settings.namespace, temporal?.dataConverter?.payloadCodecs);
  const longPolls = new LongPolls(options.idleLongPolls);
  const given = options.connection ?? temporal?.connection;
  const connection = lazy
    ? (given ?? lazyConnection(settings.connection))
    : await openConnection(settings.connection, given);

  const dataConverter = withStore(temporal?.dataConverter, store);
  const link = new Link(
    { ...temporal, connection, namespace: settings.namespace, dataConverter },
    settings.taskQueue,
    timeoutMs,
    channels,
    longPolls,
  );
  // The overloads only narrow the types of one untyped run.
  return linked<Client>(link, {
    start: (async (agent: Agent | string, how: StartOptions): Promise<Run> =>
      runOf(link, await start(link, agent, how))) as Client["start"],
    get: ((agent: Agent | string, id?: string): Run => runOf(link, id ?? (agent as string))) as Client["get"],
    list: ({ agent, ...filter } = {}) => listRuns(link, { ...checkTenant(filter), agent: agent && nameOf(agent) }),
    approvals: ({ agent, role, ...filter } = {}) =>
      listApprovals(
        link,
        { ...checkTenant(filter), agent: agent && nameOf(agent) },
        typeof role === "string" ? [role] : role,
      ),
    check: (agents) => checkOpenRuns(link, agents),
    // These are rare, so a backend does not load them as it starts.
    fork: async (id, how) => (await import("./fork.js")).fork(link, id, how),
    erase: async (id, how) => (await import("./erase.js")).erase(link, id, how?.dryRun ?? false),
    async close() {
      await link.drain();
      if (!given) await connection.close();
    },
  });
}
