import type { ServedTool } from "../runtime/run-tool.js";
import type { Unstored } from "./unstored.js";

/** What a worker gives its model and tool activities. */
export interface Workplace {
  findTool(agent: string, tool: string): ServedTool | undefined;
  hasStore: boolean;
  unstored: Unstored;
  /** Aborts once the worker has stopped taking work. */
  stopping: AbortSignal;
}
