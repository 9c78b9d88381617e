import type { Command } from "commander";
import type { Client, RefusedError, Run } from "../../client.js";
import { CANCELLED } from "../../machine/format/snapshot.js";
import { hasEnded } from "../../machine/view/phase.js";
import { codedError } from "../../util/errors.js";
import { chat } from "../chat/chat.js";
import { clientCommand, mayYetCount, withClient, type ClientFlags } from "../connection.js";
import { withFiles } from "../files.js";
import { INTERRUPTED, onInterrupt } from "../interrupt.js";
import { memoEntry, parseJson, repeated, withVoterOptions, type VoterFlags } from "../options.js";
import { colors, messageOf, note, print, printError } from "../output.js";
import { block, json, line, shellWord } from "../text.js";

interface Flags extends ClientFlags, VoterFlags {
  id?: string;
  input?: string;
  file?: string[];
  memo?: Record<string, string>;
}

export function runCommand(): Command {
  return withVoterOptions(
    clientCommand("run", "Start a run and chat with it, or pick one up again", [
      `run refund --input '{"orderId": "1042"}'`,
      "run --id refund-1042",
    ])
      .argument("[agent]", "the agent's name; leave it out to pick up the run --id")
      .option("--input <json>", "the agent's input, or @file (default: {})")
      .option("--file <field=path>", "a file, as a field of the input; may be repeated", repeated)
      .option("--id <id>", "the run's id; a run that has it already is picked up")
      .option(
        "--memo <key=value>",
        "a value for the machine and its tools, hidden from the model; may be repeated",
        memoEntry,
      ),
  ).action(async (agent: string | undefined, flags: Flags) => {
    const open = opener(agent, flags);
    await withClient(flags, async (client) => follow(await open(client), flags));
  });
}

/** Reads the flags before anything connects. */
function opener(agent: string | undefined, flags: Flags): (client: Client) => Run | Promise<Run> {
  const { id, memo = {} } = flags;
  const namesStart = flags.input !== undefined || flags.file !== undefined || flags.memo !== undefined;
  if (agent === undefined) {
    if (id === undefined)
      throw codedError("invalid-argument", "Name an agent to start, or give --id to pick up a run.");
    if (namesStart) throw codedError("invalid-argument", "--input, --file and --memo start a run: name its agent too.");
    return (client) => client.get(id);
  }
  const input = withFiles(parseJson("--input", flags.input ?? "{}"), flags.file);
  return async (client) => {
    const isThere = id !== undefined && (await exists(client.get(id)));
    const run = await client.start(agent, { id, input, memo, stream: true }).catch((error: unknown) => {
      // With no input or memo named, the run is wanted whatever it was started with.
      if (id !== undefined && !namesStart && (error as RefusedError).code === "conflict") return client.get(id);
      throw error;
    });
    if (isThere)
      note(`The run ${line(id)} exists already, so no new one starts. What follows is its trace from the beginning.`);
    return run;
  };
}

function exists(run: Run): Promise<boolean> {
  return run.status().then(
    () => true,
    (error: Error) => (error.name === "RunNotFoundError" ? false : Promise.reject(error)),
  );
}

async function follow(run: Run, flags: Flags): Promise<void> {
  const interrupted = onInterrupt();
  const again = `Pick it up with: stateline run --id ${shellWord(run.id)}`;
  if (!flags.json) print(`${colors.bold("Run")} ${line(run.id)}`);

  let status;
  try {
    status = await chat(run, flags, interrupted);
  } catch (error) {
    // The error's id is a message's, and this command's --id is the run's.
    if (!mayYetCount(error)) throw error;
    printError(error, flags);
    note(`The run goes on, and its trace shows whether that was accepted. ${again}`);
    process.exitCode = 1;
    return;
  }
  if (!status || !hasEnded(status)) {
    note(`The run goes on. ${again}`);
    if (!status) process.exitCode = INTERRUPTED;
    else if (status.blocked) process.exitCode = 1;
    return;
  }
  if (status.phase !== "completed") process.exitCode = 1;
  if (flags.json) return print(json({ type: "status", status }));
  if (status.phase === "completed") return print(`${colors.green("Completed")} ${json(status.output)}`);
  const { phase, error } = status;
  // A run that was terminated has no `reason` in its status, but its result has one.
  const reason = status.reason ?? (await run.result().then(String, messageOf));
  const where = line(error?.message === reason ? error.state : status.state);
  const why = reason === CANCELLED ? "." : `: ${block(reason)}`;
  print(`${colors.red(phase === "failed" ? "Failed" : "Cancelled")} in ${where}${why}`);
}
