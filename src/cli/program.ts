// The tree of commands. api/commands.txt lists it.
import { createRequire } from "node:module";
import { Command } from "commander";
import { amendCommand } from "./commands/amend.js";
import { approveCommand } from "./commands/approve.js";
import { bundleCommand } from "./commands/bundle.js";
import { cancelCommand } from "./commands/cancel.js";
import { capsuleCommand } from "./commands/capsule.js";
import { casesCommand } from "./commands/cases.js";
import { checkCommand } from "./commands/check.js";
import { compareCommand } from "./commands/compare.js";
import { devCommand } from "./commands/dev.js";
import { eraseCommand } from "./commands/erase.js";
import { evalCommand } from "./commands/eval.js";
import { forkCommand } from "./commands/fork.js";
import { graphCommand } from "./commands/graph.js";
import { inboxCommand } from "./commands/inbox.js";
import { initCommand } from "./commands/init.js";
import { mcpCommand } from "./commands/mcp.js";
import { pauseCommand } from "./commands/pause.js";
import { pruneCommand } from "./commands/prune.js";
import { rejectCommand } from "./commands/reject.js";
import { releaseCommand } from "./commands/release.js";
import { replyCommand } from "./commands/reply.js";
import { reportCommand } from "./commands/report.js";
import { resolveCommand } from "./commands/resolve.js";
import { resumeCommand } from "./commands/resume.js";
import { retryCommand } from "./commands/retry.js";
import { revokeCommand } from "./commands/revoke.js";
import { runCommand } from "./commands/run.js";
import { runsCommand } from "./commands/runs.js";
import { sayCommand } from "./commands/say.js";
import { sendCommand } from "./commands/send.js";
import { statusCommand } from "./commands/status.js";
import { stopCommand } from "./commands/stop.js";
import { traceCommand } from "./commands/trace.js";
import { transcriptCommand } from "./commands/transcript.js";
import { workerCommand } from "./commands/worker.js";

/** Every command's module loads on every start, so each imports what is heavy inside its action. */
export function createProgram(): Command {
  const groups: Record<string, Command[]> = {
    "Develop:": [
      initCommand(),
      devCommand(),
      runCommand(),
      checkCommand(),
      casesCommand(),
      evalCommand(),
      compareCommand(),
      graphCommand(),
      forkCommand(),
      mcpCommand(),
    ],
    "Inspect:": [runsCommand(), statusCommand(), inboxCommand(), traceCommand(), transcriptCommand(), reportCommand()],
    "Answer:": [approveCommand(), rejectCommand(), sayCommand(), sendCommand(), replyCommand(), releaseCommand()],
    "Step in:": [stopCommand(), pauseCommand(), resumeCommand(), amendCommand(), revokeCommand()],
    "Operate:": [
      workerCommand(),
      bundleCommand(),
      cancelCommand(),
      resolveCommand(),
      retryCommand(),
      pruneCommand(),
      eraseCommand(),
    ],
    "Pipelines:": [capsuleCommand()],
  };

  const { version } = createRequire(import.meta.url)("../../package.json") as { version: string };
  const program = new Command("stateline")
    .description("LLM agents as checked state machines that run on Temporal.")
    .version(version)
    .helpCommand(false)
    .enablePositionalOptions();
  for (const [heading, commands] of Object.entries(groups)) {
    for (const command of commands) program.addCommand(command.helpGroup(heading));
  }
  return program;
}
