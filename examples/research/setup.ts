// The worker's options. `stateline dev` finds this module beside agent.ts.
import { fileURLToPath } from "node:url";
import { realModelOr } from "../shared/model.js";
import { scriptedModel } from "./scripted-model.js";
import { researchTools } from "./tools.js";

const { SEARXNG_URL, RESEARCH_FOLDER, RESEARCH_ALLOW = "" } = process.env;
const folder = RESEARCH_FOLDER || fileURLToPath(new URL("../../docs", import.meta.url));
const allow = RESEARCH_ALLOW.split(/[\s,]+/).filter(Boolean);

export const agents = new URL("./agent.ts", import.meta.url);
export const models = { default: realModelOr(scriptedModel) };
export const tools = [researchTools(SEARXNG_URL ? { searxng: SEARXNG_URL, allow } : { folder, allow })];
