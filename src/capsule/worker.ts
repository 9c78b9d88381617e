// stateline/capsule/worker: the side of a pipeline that touches files and git.
export { capsuleHandlers, type CapsuleOptions } from "./runtime/handlers.js";
export { loadPipeline, type LoadedPipeline, type LoadOptions } from "./runtime/load.js";
