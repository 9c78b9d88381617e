// The card of a block, with the answers that the run would take.
import { useState, type ReactNode } from "react";
import type { Blocked } from "../../../client.js";
import { Dialog, Hint, Json } from "./parts.js";
import { jsonOf } from "./schema-form.js";
import { Unread, type Answers } from "./wait-parts.js";

type BlockedCall = Extract<Blocked, { kind: "call" }>;

export function Block({ blocked, answers }: { blocked: Blocked; answers: Answers }): ReactNode {
  return (
    <section className="card blocked" aria-label="Block">
      <h3>The run is blocked</h3>
      <p>{blocked.message}</p>
      {blocked.kind === "bug" && <Hint>Mend the code and save it, and the run goes on from here.</Hint>}
      {blocked.kind === "call" ? (
        <Call blocked={blocked} answers={answers} />
      ) : (
        <div className="buttons">{answers.button("Try again", { do: "retry" })}</div>
      )}
    </section>
  );
}

function Call({ blocked, answers: { act, button } }: { blocked: BlockedCall; answers: Answers }): ReactNode {
  const { call, args, unread, notRun } = blocked;
  const [open, setOpen] = useState<"result" | "error">();
  const words = notRun
    ? { retry: "Make the call", fail: "Give it up", title: "Give the call up", submit: "Give up", error: "The reason" }
    : { retry: "Try again", fail: "It failed", title: "Resolve the call", submit: "Resolve", error: "Its error" };
  const resolve = async (form: FormData): Promise<void> =>
    act({
      do: "resolve",
      call,
      outcome: open === "result" ? { result: jsonOf(form, "result") } : { error: String(form.get("error")) },
    });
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
        <Dialog title={words.title} submit={words.submit} onSubmit={resolve} onClose={() => setOpen(undefined)}>
          <label>
            <span>{open === "result" ? "Its result, as JSON" : words.error}</span>
            <textarea className="code" name={open} rows={4} required />
          </label>
        </Dialog>
      )}
    </>
  );
}
