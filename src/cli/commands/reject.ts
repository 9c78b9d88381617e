import type { Command } from "commander";
import { vote, voteCommand, type VoteFlags } from "../vote.js";

export function rejectCommand(): Command {
  return voteCommand("reject", "Reject an open approval", [
    'reject refund-1042 <approval> --as u7 --role finance --comment "The photo shows another item."',
  ]).action((run: string, approval: string, flags: VoteFlags) => vote(run, approval, { verdict: "reject" }, flags));
}
