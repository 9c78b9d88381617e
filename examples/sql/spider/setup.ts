// For `stateline eval` on the cases that prepare.ts writes. With no real model, it replays each recorded run.
import { readFileSync } from "node:fs";
import { z } from "zod";
import { realModelOr } from "../../shared/model.js";
import { replayModel } from "../scripted-model.js";
import { sqlTools } from "../tools.js";

const Scripts = z.record(z.string(), z.array(z.string()));
const scripts = Scripts.parse(JSON.parse(readFileSync(".stateline/spider/scripts.json", "utf8")));

export const agents = new URL("../agent.ts", import.meta.url);
// A run's id is that of its case.
export const models = { default: realModelOr(replayModel(({ id }) => scripts[id] ?? [])) };
export const tools = sqlTools(({ memo }) => z.string().parse(memo.database));
export { score } from "../score.js";
