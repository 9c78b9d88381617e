// stateline/capsule: definitions only, safe in the workflow bundle.
export type { Pipeline, Role, StopCondition } from "./pipeline.js";
export { pipelineAgent, type PipelineOptions } from "./runtime/agent.js";
export { softwarePipeline } from "./software.js";
