// For tests of agents. Importing it does not load the worker's native module.
export { judge, type Scorer } from "./cases/judge.js";
export type { Played } from "./cases/play.js";
export { replay } from "./cases/replay.js";
export { crashSweep } from "./crash-sweep.js";
export { explore } from "./explore/explore.js";
export type { Invariant } from "./explore/options.js";
export { scriptedModel, type ScriptedModel, type ScriptLine } from "./scripted-model.js";
export { simulate, type Simulation } from "./simulate.js";
export { standIn } from "./stand-in.js";
export { startTemporal, type TemporalServer } from "./temporal.js";
