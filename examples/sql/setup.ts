// For `stateline dev` and `stateline eval`. SQL_DATABASE names your own SQLite file.
import { realModelOr } from "../shared/model.js";
import { sampleLibrary } from "./library.js";
import { scriptedModel } from "./scripted-model.js";
import { sqlTools } from "./tools.js";

const database = process.env.SQL_DATABASE || sampleLibrary();

export const agents = new URL("./agent.ts", import.meta.url);
export const models = { default: realModelOr(scriptedModel) };
export const tools = sqlTools(() => database);
export { score } from "./score.js";
