// Where Temporal is: the options first, then Temporal's standard environment variables and profile.
import { loadClientConnectConfig, type ClientConnectConfig } from "@temporalio/envconfig";
import { DEFAULT_TASK_QUEUE } from "../machine/format/wire.js";

export interface TemporalTarget {
  /** `TEMPORAL_ADDRESS`, else "localhost:7233". TLS and the API key come from the environment too. */
  address?: string;
  /** `TEMPORAL_NAMESPACE`, else "default". */
  namespace?: string;
  /** "stateline" if left out. */
  taskQueue?: string;
}

export interface Settings {
  connection: ClientConnectConfig["connectionOptions"] & { address: string };
  namespace: string;
  taskQueue: string;
}

export function settingsOf({ address, namespace, taskQueue }: TemporalTarget, passedNamespace?: string): Settings {
  const config = loadClientConnectConfig();
  return {
    connection: {
      ...config.connectionOptions,
      address: address ?? (config.connectionOptions.address || "localhost:7233"),
    },
    namespace: namespace ?? passedNamespace ?? (config.namespace || "default"),
    taskQueue: taskQueue ?? DEFAULT_TASK_QUEUE,
  };
}
