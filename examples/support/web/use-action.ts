import type { Action } from "../staff.js";
import { post, useAttempt } from "./http.js";

/** For one of staff's controls, which shows its own failure where they are looking. */
export function useAction(claim: string) {
  const { attempt, ...state } = useAttempt();
  return { ...state, act: (action: Action) => attempt(() => post(`/api/staff/claims/${claim}`, action)) };
}
