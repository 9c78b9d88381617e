import { colors, messageOf, note } from "./output.js";
import { block } from "./text.js";

/**
 * Keeps Temporal's worker to short warnings, and leaves signals to the command. Its own logger would print an error's
 * text as it is. Call it after the user's modules have run.
 */
export async function quietRuntime(): Promise<void> {
  const { DefaultLogger, Runtime } = await import("@temporalio/worker");
  const debug = Boolean(process.env.STATELINE_DEBUG);
  const logger = new DefaultLogger(debug ? "INFO" : "WARN", ({ level, message, meta = {} }) => {
    const error: unknown = meta.error;
    const cause = error && ((debug && error instanceof Error && error.stack) || messageOf(error));
    note(
      `${colors.yellow(level.toLowerCase())} ${block([meta.workflowId, message, cause].filter(Boolean).join(": "))}`,
    );
  });
  try {
    Runtime.install({ logger, shutdownSignals: [] });
  } catch (error) {
    // The set-up module has installed its own.
    if (!(error instanceof Error && error.name === "IllegalStateError")) throw error;
  }
}
