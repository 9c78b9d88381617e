// The worker's options. `stateline dev examples/support/agent.ts` finds this module beside agent.ts.
import { mkdirSync } from "node:fs";
import { realModelOr } from "../shared/model.js";
import { openShops } from "./database.js";
import { scriptedModel } from "./scripted-model.js";
import { claimTools } from "./tools.js";

mkdirSync(".stateline", { recursive: true });

export const agents = new URL("./agent.ts", import.meta.url);
export const models = { default: realModelOr(scriptedModel) };
export const tools = [claimTools(openShops(".stateline/support-shops.db"))];
