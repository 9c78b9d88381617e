// The card of a tool that is allowed for the rest of a run.
import type { ReactNode } from "react";
import type { StandingApproval } from "../../../client.js";
import { Hint } from "./parts.js";
import { Whose, type Answers } from "./wait-parts.js";

export function Standing({ standing, answers }: { standing: StandingApproval; answers: Answers }): ReactNode {
  const { id, run, tool, by } = standing;
  return (
    <section className="card" aria-label="Standing approval">
      <h3>{tool} needs no further approval</h3>
      <Whose run={run} answers={answers} />
      <Hint>Allowed by {by.map(({ id }) => id).join(" and ")} for the rest of the run</Hint>
      <div className="buttons">{answers.button("Revoke", { do: "revoke", approval: id })}</div>
    </section>
  );
}
