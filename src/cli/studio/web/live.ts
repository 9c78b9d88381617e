// Follows the project and one run.
import { useEffect, useState } from "react";
import type { Progress, Status, TraceEvent } from "../../../client.js";
import type { Retry } from "../../../client/retries.js";
import { hasEnded } from "../../../machine/view/phase.js";
import type { RunUpdate, Shown } from "../follow.js";
import type { Project } from "../watch.js";
import { call, Unreachable } from "./api.js";

const RETRY_MS = 1000;
/** No event tells of a failed attempt, or of what the outbox has delivered. */
const LOOK_MS = 1000;

export interface LiveRun {
  status: Status;
  events: TraceEvent[];
  draft: string;
  /** Of the calls that are running. */
  progress: Progress[];
  retries: Retry[];
}

export interface Live {
  project?: Project;
  run?: LiveRun;
  error?: Error;
  /** For `NewsAt`. */
  newsAt: number;
}

function progressAfter(shown: Progress[], { events, progress, status }: RunUpdate): Progress[] {
  if (status?.settled) return [];
  const isReplaced = ({ call }: Progress): boolean =>
    call === progress?.call || events.some((it) => it.type === "result" && it.call === call);
  const all = [...shown.filter((it) => !isReplaced(it)), ...(progress ? [progress] : [])];
  return all.sort((a, b) => a.call.localeCompare(b.call, "en", { numeric: true }));
}

function updated(run: LiveRun | undefined, update: RunUpdate): LiveRun | undefined {
  const status = update.status ?? run?.status;
  return (
    status && {
      status,
      events: [...(run?.events ?? []), ...update.events],
      draft: update.draft,
      progress: progressAfter(run?.progress ?? [], update),
      // A model that writes is failing no longer.
      retries: update.retries ?? (update.draft && !update.progress ? [] : (run?.retries ?? [])),
    }
  );
}

/** Undefined once the run can change no more. */
function shownOf(id: string, run: LiveRun | undefined, hasFailed: boolean): Shown | undefined {
  if (!run) return { run: id, after: 0, draft: "", waitMs: 0 };
  const { status, events, draft, progress } = run;
  if (hasEnded(status) && !status.outbox) return undefined;
  const waitMs = hasFailed ? 0 : !status.settled || status.outbox ? LOOK_MS : undefined;
  return { run: id, after: events.at(-1)?.seq ?? 0, draft, progress, waitMs };
}

/** The project, and the run of this id, as they change. */
export function useLive(id: string | undefined): Live {
  const [live, setLive] = useState<Live>({ newsAt: 0 });
  useEffect(() => {
    const left = new AbortController();
    async function watch(): Promise<void> {
      let [revision, run, error] = [-1, undefined as LiveRun | undefined, undefined as Error | undefined];
      while (!left.signal.aborted) {
        const follow = id === undefined ? undefined : shownOf(id, run, error !== undefined);
        const before = error;
        let project: Project | undefined;
        try {
          const result = await call("watch", { revision, follow }, left.signal);
          project = result.project;
          revision = project?.revision ?? revision;
          if (result.update) run = updated(run, result.update);
          if (result.update || !follow || error instanceof Unreachable) error = undefined;
        } catch (thrown) {
          error = thrown as Error;
          // It may be another `stateline dev` by now.
          revision = -1;
        }
        if (left.signal.aborted) return;
        const now = { run, error };
        setLive((shown) => {
          const isNews = (before && !now.error) || (project && project.generation !== shown.project?.generation);
          const times = [shown.newsAt, isNews ? Date.now() : 0, Date.parse(now.run?.events.at(-1)?.at ?? "") || 0];
          return { ...now, project: project ?? shown.project, newsAt: Math.max(...times) };
        });
        if (revision === -1) await new Promise((done) => setTimeout(done, RETRY_MS));
      }
    }
    setLive(({ project, newsAt }) => ({ project, newsAt }));
    void watch();
    return () => left.abort();
  }, [id]);
  return { ...live, run: live.run?.status.id === id ? live.run : undefined };
}
