// The state of what a button or a form has asked for.
import { createContext, useContext, useRef, useState } from "react";
import { equal } from "../../../util/json.js";

/** When the page last had news: an event of its run, new code, or a connection that came back. */
export const NewsAt = createContext(0);

export interface Attempt {
  isBusy: boolean;
  /** Why the work failed, until there is news. */
  error?: string;
  /** As `error`, until the next attempt. */
  lastError?: string;
  /** Says whether the work succeeded. It does nothing while other work is under way. */
  attempt(work: () => unknown): Promise<boolean>;
}

export function useAttempt(): Attempt {
  const [state, setState] = useState<{ isBusy: boolean; error?: string; at?: number }>({ isBusy: false });
  const newsAt = useContext(NewsAt);
  async function attempt(work: () => unknown): Promise<boolean> {
    if (state.isBusy) return false;
    setState({ isBusy: true });
    try {
      await work();
      setState({ isBusy: false });
      return true;
    } catch (error) {
      setState({ isBusy: false, error: (error as Error).message, at: Date.now() });
      return false;
    }
  }
  const { isBusy, error, at = 0 } = state;
  return { isBusy, error: at >= newsAt ? error : undefined, lastError: error, attempt };
}

/** Gives the same id for as long as a form sends the same content, so that a second try counts once. */
export function useIdFor(): (content: unknown) => string {
  const last = useRef<{ content: unknown; id: string }>(undefined);
  return (content) => {
    if (!last.current || !equal(last.current.content, content)) last.current = { content, id: crypto.randomUUID() };
    return last.current.id;
  };
}
