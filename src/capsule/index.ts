// stateline/capsule: definitions only, safe in the workflow bundle.
export type { Pipeline, Role } from "./pipeline.js";
export { pipelineAgent } from "./runtime/agent.js";
export type { PipelineContract } from "./runtime/contract.js";
export { softwarePipeline } from "./software.js";
