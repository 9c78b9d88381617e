// The card of a block, with the answers that the run would take.
import { useState, type ReactNode } from "react";
import type { Blocked } from "../../../client.js";
import { call as ask, useLoaded } from "./api.js";
import { Hint, Json } from "./parts.js";
import { OutcomeDialog, Unread, Whose, type Answers } from "./wait-parts.js";

type BlockedCall = Extract<Blocked, { kind: "call" }>;

export function Block({ blocked, answers }: { blocked: Blocked; answers: Answers }): ReactNode {
  return (
    <section className="card blocked" aria-label="Block">
      <h3>The run is blocked</h3>
      <Whose run={blocked.run} answers={answers} />
      <p>{blocked.message}</p>
      {blocked.kind === "bug" && <Bug {...blocked} />}
      {blocked.kind === "call" ? (
        <Call blocked={blocked} answers={answers} />
      ) : (
        <div className="buttons">{answers.button("Try again", { do: "retry" })}</div>
      )}
    </section>
  );
}

function Bug({ run, message }: Blocked): ReactNode {
  const { value: place } = useLoaded(() => ask("bug", { run }), [run, message]);
  return <Hint>Mend the code{place && ` at ${place}`} and save it, and the run goes on from here.</Hint>;
}

function Call({ blocked, answers: { act, button } }: { blocked: BlockedCall; answers: Answers }): ReactNode {
  const { call, args, unread, notRun } = blocked;
  const [open, setOpen] = useState<"result" | "error">();
  const words = notRun
    ? { retry: "Make the call", fail: "Give it up", title: "Give the call up", submit: "Give up", error: "The reason" }
    : { retry: "Try again", fail: "It failed", title: "Resolve the call", submit: "Resolve", error: "Its error" };
  return (
    <>
      <Json value={args} />
      <Unread texts={unread} />
      <div className="buttons">
        {button(words.retry, { do: "resolve", call, outcome: { retry: true } })}
        {!notRun && <button onClick={() => setOpen("result")}>It took effect</button>}
        <button onClick={() => setOpen("error")}>{words.fail}</button>
      </div>
      {open && (
        <OutcomeDialog
          kind={open}
          title={words.title}
          submit={words.submit}
          errorLabel={words.error}
          onSubmit={(outcome) => act({ do: "resolve", call, outcome })}
          onClose={() => setOpen(undefined)}
        />
      )}
    </>
  );
}
