import type { FormEvent, ReactNode } from "react";
import type { AgentInfo } from "../../dev/messages.js";
import { call } from "./api.js";
import { useAttempt, useIdFor } from "./attempt.js";
import { linkTo } from "./links.js";
import { contentOf, Hint, Problem } from "./parts.js";
import { SchemaFields, valueOf } from "./schema-form.js";

/** Starts a run from a form of the agent's input. */
export function Start({ agent }: { agent: AgentInfo }): ReactNode {
  const { isBusy, error, attempt } = useAttempt();
  const idFor = useIdFor();
  function start(event: FormEvent<HTMLFormElement>): void {
    event.preventDefault();
    const form = new FormData(event.currentTarget);
    void attempt(async () => {
      const input = await valueOf(form, agent.input, "input");
      const memo = agent.memo && ((await valueOf(form, agent.memo, "memo")) as Record<string, string>);
      const id = `${agent.name}-${idFor(contentOf(form))}`;
      location.hash = linkTo(await call("start", { agent: agent.name, id, input, memo }));
    });
  }
  return (
    <form className="start" onSubmit={start}>
      <h2>Start {agent.name}</h2>
      <Hint>
        Chat with it here, and watch it move through its graph. Save its file, and waiting runs go on in the new
        machine.
      </Hint>
      <SchemaFields schema={agent.input} name="input" />
      {agent.memo && <SchemaFields schema={agent.memo} name="memo" label="memo" />}
      <Problem>{error}</Problem>
      <button className="primary" aria-disabled={isBusy}>
        Start
      </button>
    </form>
  );
}
