// `stateline capsule` alone, which starts faster than the whole command line.
import { capsuleCommand } from "../../src/cli/commands/capsule.js";

await capsuleCommand().parseAsync();
