// stateline/capsule/worker: the side of a pipeline that touches files and git.
export { capsuleHandlers } from "./runtime/handlers.js";
export { loadPipeline } from "./runtime/load.js";
