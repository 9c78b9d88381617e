import { type Pipeline, pipelineAgent, softwarePipeline } from "stateline/capsule";

/** Analyst, designer, implementer, verifier. The verifier has a model of its own. */
export const pipeline: Pipeline = {
  ...softwarePipeline({ test: "node --test", models: { verifier: "careful" } }),
  stop_conditions: [{ changed: ["package.json"] }, { max_returns: 2 }],
};

export const software = pipelineAgent(pipeline);
