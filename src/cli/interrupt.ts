/** npm and tsx pass on a Ctrl-C that the terminal has already delivered, so one key press may arrive twice. */
const ECHO_MS = 1000;

export const INTERRUPTED = 130;

/** Aborts on Ctrl-C, SIGTERM or a closed terminal, so that a command can clean up. A second one exits at once. */
export function onInterrupt(): AbortSignal {
  const controller = new AbortController();
  let first = Infinity;
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) {
    process.on(name, () => {
      if (Date.now() - first > ECHO_MS) process.exit(INTERRUPTED);
      first = Math.min(first, Date.now());
      controller.abort();
    });
  }
  return controller.signal;
}
