// The worker's options. `stateline dev` finds this module beside agent.ts.
import { realModelOr } from "../shared/model.js";
import { scriptedModel } from "./scripted-model.js";
import { loopTools } from "./tools.js";

export const agents = new URL("./agent.ts", import.meta.url);
export const models = { default: realModelOr(scriptedModel) };
export const tools = [loopTools(".")];
