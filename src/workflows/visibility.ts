// Shows a run in lists and on its page in Temporal UI. Each part is written only when it changes.
import { defineSearchAttributeKey } from "@temporalio/common";
import { setCurrentDetails, upsertMemo, upsertSearchAttributes, workflowInfo } from "@temporalio/workflow";
import type { Environment } from "../activities/protocol.js";
import type { Definition } from "../machine/definition/definition.js";
import { ownApprovals, waitingOf } from "../machine/view/status.js";
import { unwantedWriteOf } from "../machine/view/unwanted.js";
import { asFormatShowed } from "../machine/format/format-2.js";
import { migrate } from "../machine/format/migrate.js";
import type { Snapshot } from "../machine/format/snapshot.js";
import { ATTRIBUTES, isKeyword, MEMO, type ApprovalsMemo } from "../machine/format/wire.js";
import { detailsOf } from "../present/details.js";
import { bytes, equal } from "../util/json.js";

const STATE = defineSearchAttributeKey(ATTRIBUTES.state, "KEYWORD");
const WAITING = defineSearchAttributeKey(ATTRIBUTES.waiting, "KEYWORD");
const TENANT = defineSearchAttributeKey(ATTRIBUTES.tenant, "KEYWORD");
const MAX_MEMO_BYTES = 8000;

/**
 * `taken` is the mark of a decision that came by the shortcut, and that no command has followed. One is then issued even if
 * nothing has changed, which is how read-ahead.ts and a reader of history know of the decision.
 */
export function publish(
  stored: Snapshot,
  { attributes, tenants }: Environment,
  machine: Definition | undefined,
  taken: string | undefined,
): void {
  const run = migrate(stored);
  const { typedSearchAttributes, memo = {}, namespace } = workflowInfo();
  // Format 2 was content with any command.
  const namesMark = taken !== undefined && stored.format >= 3;
  if (namesMark) upsertMemo({ [MEMO.taken]: taken });
  let writesMemo = (taken !== undefined && !namesMark) || (!attributes && !(MEMO.agent in memo));
  if (attributes) {
    const waiting = waitingOf(run) ?? null;
    const wanted = [
      { key: STATE, value: run.state || null },
      // Earlier formats wrote nothing when one kind of block followed another, and a replay must do the same.
      { key: WAITING, value: waiting === "provider" && stored !== run ? "blocked" : waiting },
      ...(tenants && isKeyword(run.memo?.tenant) ? [{ key: TENANT, value: run.memo.tenant }] : []),
    ];
    const changed = wanted.filter(({ key, value }) => (typedSearchAttributes.get(key) ?? null) !== value);
    if (changed.length > 0) {
      upsertSearchAttributes(changed);
      writesMemo = false;
    }
  }
  if (writesMemo) upsertMemo({ [MEMO.agent]: run.self.agent });

  const open = ownApprovals(run).map((approval) => (stored === run ? approval : asFormatShowed(stored, approval)));
  const approvals: ApprovalsMemo = bytes(open) > MAX_MEMO_BYTES ? "query" : open;
  if (!equal(approvals, memo[MEMO.approvals] ?? []))
    upsertMemo({ [MEMO.approvals]: open.length > 0 ? approvals : null });
  const unwanted = unwantedWriteOf(run);
  if (unwanted !== (memo[MEMO.unwanted] ?? undefined)) upsertMemo({ [MEMO.unwanted]: unwanted ?? null });
  setCurrentDetails(detailsOf(run, machine, namespace));
}
