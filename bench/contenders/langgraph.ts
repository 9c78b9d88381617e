// LangGraph has no server and no client: its runs are calls within its process.
import type { Job } from "../model/script.js";
import type { Open, WorkerApi } from "./types.js";

export interface LangGraphApi extends WorkerApi {
  execute(job: Job): Promise<string>;
  /** By how much the database has grown since the last call. */
  growth(): number;
}

export function openLangGraph({ delta }: { delta: boolean }): Open {
  return async (rig, settings) => {
    const module = new URL("../peers/langgraph-worker.ts", import.meta.url);
    const worker = await rig.worker<LangGraphApi>(module, { ...settings, delta });
    return {
      worker,
      execute: (job) => worker.call("execute", job),
      stored: async () => ({ bytes: await worker.call("growth") }),
    };
  };
}
