// Reads why a run's activities are being tried again. Temporal alone knows: the run hears only of the last attempt.
import { optionalTsToDate } from "@temporalio/common";
import { readActivityId } from "../machine/format/cause.js";
import { ifGone } from "./family.js";
import { contextOf } from "./heartbeats.js";
import type { Link } from "./link.js";
import { valueOf } from "./payloads.js";

export interface Retry {
  activityType: string;
  /** The id of the run's call, where the activity makes one. */
  call: string;
  /** Of the latest attempt that failed. */
  message: string;
  /** Absent while an attempt is under way. */
  nextAt?: string;
}

/** `id` is a run's or a courier's. */
export async function readRetries(link: Link, id: string): Promise<Retry[]> {
  const pending = (await link.describe(id).catch(ifGone))?.raw.pendingActivities ?? [];
  const retries: Retry[] = [];
  for (const { activityType, activityId, lastFailure, nextAttemptScheduleTime } of pending) {
    if (!lastFailure || !activityId) continue;
    // With a codec, the message is among the encoded attributes.
    const { message } = lastFailure.encodedAttributes
      ? await valueOf<{ message?: string }>(link, lastFailure.encodedAttributes, contextOf(link, id, activityId))
      : lastFailure;
    const nextAt = optionalTsToDate(nextAttemptScheduleTime)?.toISOString();
    const { call } = readActivityId(activityId);
    retries.push({ activityType: activityType?.name ?? "", call, message: message ?? "", nextAt });
  }
  return retries;
}
