// The card of the calls whose results come from elsewhere. The developer stands in for the caller.
import { useState, type ReactNode } from "react";
import type { OpenCall } from "../../../client.js";
import { openCallNote } from "../../../present/waits.js";
import { RunLink } from "./links.js";
import { clockTime, Json } from "./parts.js";
import { OutcomeDialog, type Answers } from "./wait-parts.js";

export function OpenCalls({ calls, answers }: { calls: OpenCall[]; answers: Answers }): ReactNode {
  return (
    <section className="card" aria-label="Open calls">
      <h3>Open calls</h3>
      {calls.map((open) => (
        <Call key={open.call} open={open} answers={answers} />
      ))}
    </section>
  );
}

function Call({ open, answers }: { open: OpenCall; answers: Answers }): ReactNode {
  const { call, tool, args, source, id, deadline } = open;
  const [giving, setGiving] = useState<"result" | "error">();
  return (
    <>
      {source === "agent" && id ? (
        <p>
          {tool} waits for the agent <RunLink id={id} />.
        </p>
      ) : (
        <p>{openCallNote({ ...open, deadline: deadline && clockTime(deadline) })}.</p>
      )}
      <Json value={args} />
      {source === "caller" && (
        <div className="buttons">
          <button onClick={() => setGiving("result")}>Give its result</button>
          <button onClick={() => setGiving("error")}>Give an error</button>
        </div>
      )}
      {giving && (
        <OutcomeDialog
          kind={giving}
          title={`Answer the call to ${tool}`}
          submit="Answer"
          onSubmit={(outcome) => answers.act({ do: "answer", call, outcome })}
          onClose={() => setGiving(undefined)}
        />
      )}
    </>
  );
}
