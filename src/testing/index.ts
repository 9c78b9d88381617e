export { startTemporal, type TemporalOptions, type TemporalServer } from "./temporal.js";
