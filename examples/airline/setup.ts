// The worker's options, for a chat. `stateline dev` finds this module beside agent.ts.
import { realModelOr } from "../shared/model.js";
import { Database } from "./database.js";
import { DATA_FOLDER, readDataset } from "./dataset.js";
import { scriptedModel } from "./scripted-model.js";
import { airlineTools } from "./tools.js";

const database = new Database(readDataset(DATA_FOLDER));

export const agents = new URL("./agent.ts", import.meta.url);
export const models = { default: realModelOr(scriptedModel(() => undefined)) };
export const tools = [airlineTools(() => database)];
