import { Context, type Info } from "@temporalio/activity";

const BEATS_PER_TIMEOUT = 4;

export function beatInterval({ heartbeatTimeoutMs }: Info): number {
  return (heartbeatTimeoutMs || 10_000) / BEATS_PER_TIMEOUT;
}

/** Heartbeats while the work runs, which is how Temporal tells a slow call from a dead worker, and delivers a cancel. */
export async function withHeartbeat<T>(work: () => Promise<T>, details: () => unknown = () => undefined): Promise<T> {
  const context = Context.current();
  const timer = setInterval(() => context.heartbeat(details()), beatInterval(context.info));
  try {
    return await work();
  } finally {
    clearInterval(timer);
  }
}

/** Whether the run asked for the activity to stop, as opposed to a time-out or a shutdown. */
export function isAborted(context: Context): boolean {
  return context.cancellationSignal.aborted && context.cancellationDetails?.cancelRequested === true;
}
