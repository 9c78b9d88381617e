import type { Usage } from "../definition/types/status.js";

export const NO_USAGE: Usage = Object.freeze({ modelCalls: 0, inputTokens: 0, outputTokens: 0 });

/** The sum has a price only if every call had one. */
export function addUsage(a: Usage, b: Usage): Usage {
  if (a.modelCalls === 0) return b;
  if (b.modelCalls === 0) return a;
  return {
    modelCalls: a.modelCalls + b.modelCalls,
    inputTokens: a.inputTokens + b.inputTokens,
    outputTokens: a.outputTokens + b.outputTokens,
    ...((a.cachedInputTokens ?? b.cachedInputTokens) && {
      cachedInputTokens: (a.cachedInputTokens ?? 0) + (b.cachedInputTokens ?? 0),
    }),
    ...(a.dollars !== undefined && b.dollars !== undefined && { dollars: a.dollars + b.dollars }),
  };
}
