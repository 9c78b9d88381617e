// For backends that start and follow runs. It does not load the worker's native module.
export { connect } from "./client/connect.js";
export { RefusedError, RunError, RunNotFoundError, UnavailableError } from "./client/errors.js";
export { s3Store, type S3StoreOptions } from "./client/s3-store.js";
export { prune, type PruneOptions, type Pruned } from "./client/store-prune.js";
export type { Fork, ForkOptions } from "./client/fork.js";
export { folderStore, type Store } from "./client/store.js";
export type { Client, ClientOptions, Draft, Run, RunCheck, RunSummary, StartOptions } from "./client/types.js";
export type { Approval, Blocked, Phase, Status, TraceEvent, Usage } from "./machine/types/status.js";
