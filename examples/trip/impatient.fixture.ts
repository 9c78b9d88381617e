// For the test: the same agent, with a traveller who may be silent for one second.
import { tripAgent } from "./agent.js";

export const trip = tripAgent("1s");
