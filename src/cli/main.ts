#!/usr/bin/env node
import { printError } from "./output.js";
import { createProgram } from "./program.js";

const program = createProgram();
let json = false;
program.hook("preAction", (_program, command) => void (json = command.opts().json === true));

// A reader such as `head` may leave before the output ends.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
  process.exit();
});

try {
  await program.parseAsync();
} catch (error) {
  printError(error, { json });
  process.exitCode = 1;
}

// A user's module may hold a timer or a pool open. The timer lets a command that leaves nothing open end by itself.
process.stdout.write("", () => setTimeout(() => process.exit(), 200).unref());
