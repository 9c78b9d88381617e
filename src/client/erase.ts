// Deletes a run, and all that came from it, from Temporal and from the store.
import { parentOf } from "../machine/format/child-id.js";
import { courierPrefixOf, isKeyword } from "../machine/format/wire.js";
import type { Blobs } from "../store/blobs.js";
import { blobsOf } from "../store/store.js";
import { argumentError } from "../util/errors.js";
import { quote, shellQuote } from "../util/text.js";
import { RefusedError, RunNotFoundError, UnavailableError } from "./errors.js";
import { forgetExecutions } from "./executions.js";
import { describe, familyOf, ifGone, list, type Member } from "./family.js";
import type { Link } from "./link.js";
import { refuseOtherNamespace } from "./ownership.js";
import { holdingsOf, ownersIn } from "./stored.js";
import type { Erased } from "./types.js";

/** Temporal deletes an execution only after the tasks of its closing, which can take a minute or two. */
const PATIENCE_MS = 300_000;
const POLL_MS = 200;

export async function erase(link: Link, id: string, dryRun: boolean): Promise<Erased> {
  if (typeof id !== "string" || id === "") throw argumentError("A run's id is a string that is not empty.");
  const { namespace, dataConverter } = link.temporal.options;
  const stores = (dataConverter.externalStorage?.drivers ?? []).map(blobsOf);
  const [blobs] = stores;
  if (stores.length > 1 || stores.includes(undefined))
    throw argumentError("Only a store made by `folderStore` or `s3Store` can be erased from.");

  // A client that cannot read this run's memo could not tell its forks either.
  await link.describe(id).catch(ifGone);
  let family = await familyOf(link, id);
  if (blobs && family.some(({ isPartial, relation }) => isPartial && relation !== "courier"))
    family = await familyOf(link, id, await descendantsIn(blobs, namespace, family));
  await refuseIfInUse(link, family);

  const members = [];
  for (const member of family)
    members.push({ ...member, held: blobs && (await holdingsOf(blobs, { namespace, id: member.id })) });
  const found = members.filter(({ executions, held }) => executions.length > 0 || held?.writtenAt);
  if (found.length === 0) throw new RunNotFoundError(`There is no run ${quote(id)}, and nothing is stored for one.`);

  if (family.some(({ usesStore }) => usesStore) && !found.some(({ held }) => held?.writtenAt)) {
    const here = blobs ? `, and ${blobs.place} has none of them` : "";
    throw argumentError(`The run ${quote(id)} has values in a store${here}. Give the client the workers' \`store\`.`);
  }
  if (blobs && found.some(({ held }) => held?.writtenAt)) await refuseOtherNamespace(link, blobs, { dryRun });

  if (!dryRun) {
    for (const { held } of found) await held?.deleteValues();
    // The run's own executions go last, since they name the others: an erasure that was cut short can be finished.
    for (const { id, executions } of found.toReversed())
      for (const runId of executions.toReversed()) await deleteExecution(link, id, runId);
    const giveUpAt = Date.now() + PATIENCE_MS;
    for (const member of found) await untilGone(link, member, giveUpAt);
    for (const { held } of found) await held?.deleteOwner();
    for (const member of found) forgetExecutions(link, member.id);
  }
  return {
    runs: found.map(({ id, relation, executions, held }) => {
      return { id, relation, executions: executions.length, values: held?.values ?? 0, bytes: held?.bytes ?? 0 };
    }),
  };
}

async function refuseIfInUse(link: Link, family: Member[]): Promise<void> {
  const { id, parent } = family[0]!;
  const open = family.find(({ isOpen, relation }) => isOpen && relation !== "courier");
  if (open) {
    const who = open.id === id ? `The run ${quote(id)}` : `The ${open.relation} ${quote(open.id)} of ${quote(id)}`;
    throw new RefusedError(
      "open",
      `${who} has not ended, so nothing was erased. Cancel it, and erase once it has ended.`,
    );
  }
  const couriers = family.filter((it) => it.isOpen && it.id.startsWith(courierPrefixOf("audit")));
  if (couriers.length > 0) {
    const { namespace } = link.temporal.options;
    const flag = namespace === "default" ? "" : ` --namespace ${shellQuote(namespace)}`;
    const refusal = `The audit of ${quote(id)} has not all arrived, so nothing was erased. Erase once it has, or give it up:`;
    throw new RefusedError("open", [refusal, ...couriers.map((it) => `stateline cancel ${it.id}${flag}`)].join("\n"));
  }
  if (parent !== undefined && (await describe(link, parent)))
    throw new RefusedError(
      "invalid",
      `${quote(id)} is a child, whose input and output its parent holds. Erase ${quote(parent)}.`,
    );
}

/** The children that have stored values, for where the histories that name them are gone. */
async function descendantsIn(blobs: Blobs, namespace: string, family: Member[]): Promise<string[]> {
  const ids = new Set(family.map(({ id }) => id));
  const isDescendant = (id: string): boolean => {
    const parent = parentOf(id);
    return parent !== undefined && (ids.has(parent) || isDescendant(parent));
  };
  const found = [];
  for await (const owner of ownersIn(blobs))
    if (owner.namespace === namespace && isDescendant(owner.id)) found.push(owner.id);
  return found;
}

async function deleteExecution(link: Link, workflowId: string, runId: string): Promise<void> {
  const { workflowService, options } = link.temporal;
  const request = { namespace: options.namespace, workflowExecution: { workflowId, runId } };
  await link.call(workflowId, "server", () => workflowService.deleteWorkflowExecution(request)).catch(ifGone);
}

async function untilGone(link: Link, { id, executions }: Member, giveUpAt: number): Promise<void> {
  const isKept = async (): Promise<boolean> => {
    for (const runId of executions) if (await describe(link, id, runId)) return true;
    if (isKeyword(id))
      for await (const { execution } of list(link, `WorkflowId = "${id}"`))
        if (executions.includes(execution!.runId!)) return true;
    return false;
  };
  while (await isKept()) {
    if (Date.now() > giveUpAt)
      throw new UnavailableError(
        `Temporal has accepted the deletion of ${quote(id)}, but still has it. Erase it again later.`,
      );
    await link.pause(POLL_MS);
  }
}
