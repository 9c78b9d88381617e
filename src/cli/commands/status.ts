import { Option, type Command } from "commander";
import type { StandingApproval, Status } from "../../client.js";
import { heldNote, openCallNote, outboxNote } from "../../present/waits.js";
import { clientCommand, withClient, type ClientFlags } from "../connection.js";
import { describeApproval, describeBlock } from "../describe.js";
import { colors, fields, report } from "../output.js";
import { block, clip, json, line } from "../text.js";
import { describeUsage } from "../trace/amounts.js";

export function statusCommand(): Command {
  return clientCommand("status", "Show where a run is and what it waits for", [
    "status refund-1042",
    "status refund-1042 --wait --json",
  ])
    .argument("<run>", "the run's id")
    .option("--wait", "first wait until the run ends or needs an input")
    .addOption(new Option("--recorded", "read it from the run's history, which needs no worker").conflicts("wait"))
    .action(async (id: string, flags: ClientFlags & { wait?: boolean; recorded?: boolean }) => {
      const status = await withClient(flags, (client) =>
        flags.wait ? client.get(id).settled() : client.get(id).status({ recorded: flags.recorded }),
      );
      report(flags, status, () => describeStatus(status));
    });
}

function describeStatus(status: Status): string {
  const { id, usage, error, blocked, output, paused, inbox, outbox } = status;
  const summary = fields({
    agent: line(status.agent),
    state: line(status.state),
    phase: line(status.cancelling ? `${status.phase}, and being cancelled` : status.phase),
    path: line(status.path.join(" → ")),
    "goes back to": status.detours && line(status.detours.join(", ")),
    paused: paused && line(`since ${paused.since}, ${paused.by === undefined ? "with its parent" : `by ${paused.by}`}`),
    held: line(heldNote(status) ?? ""),
    standing: status.standing?.map((it) => describeStanding(id, it)).join("\n"),
    inbox: inbox && describeInbox(inbox),
    outbox: outbox && line(outboxNote(outbox)),
    couriers: outbox?.couriers.map(line).join("\n"),
    usage: describeUsage(usage),
    memo: status.memo && clip(json(status.memo), 1000),
    data: clip(json(status.data), 1000),
    replies: status.replies.map((reply) => block(reply, "")).join("\n"),
    "open calls": status.openCalls?.map((it) => line(openCallNote(it))).join("\n"),
    activities: status.activities
      ?.map((it) => line(`${it.tool}: ${it.type} on the task queue ${it.taskQueue}`))
      .join("\n"),
    children: status.children.map(line).join("\n"),
    error: error && block(`${error.kind} in ${error.state}: ${error.message}`, ""),
    reason: status.reason === error?.message ? undefined : block(status.reason ?? "", ""),
    output: output === undefined ? undefined : json(output),
  });
  return [
    `${colors.bold("Run")} ${line(id)}\n${summary}`,
    ...status.approvals.map(describeApproval),
    ...(blocked ? [describeBlock(id, blocked)] : []),
  ].join("\n\n");
}

function describeStanding(root: string, { id, run, tool, by }: StandingApproval): string {
  return line(`${tool}${run === root ? "" : ` in ${run}`}, allowed by ${by.map(({ id }) => id).join(" and ")}: ${id}`);
}

function describeInbox({ count, items }: NonNullable<Status["inbox"]>): string {
  const lines = items.map(({ name, text }) => line(text === undefined ? name : `${name}: ${clip(text)}`));
  return [...lines, ...(count > items.length ? [`and ${count - items.length} more`] : [])].join("\n");
}
