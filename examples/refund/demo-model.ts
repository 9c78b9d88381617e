// The demo's model, as its flags choose it.
import type { Model } from "stateline/worker";
import { modelFrom } from "../shared/model.js";
import { scriptedModel } from "./scripted-model.js";

export function demoModel(args: string[]): Model {
  return modelFrom(args, scriptedModel);
}
