// One claim, as its customer sees it.
import { useState, type ReactNode } from "react";
import { useAgentChat, type AgentChat, type ChatMessage } from "stateline/react";
import type { claim } from "../agent.js";
import { Composer } from "./composer.js";
import { fetchAsAccount, post, useAttempt } from "./http.js";
import { Bubble, Empty, Log, Photo, Problem, Progress } from "./parts.js";
import { suggestionsFor } from "./suggestions.js";

type ClaimChat = AgentChat<typeof claim.contract>;
type ClaimMessage = ChatMessage<typeof claim.contract>;

export function Chat({ id, isScripted, whenEnded }: { id: string; isScripted: boolean; whenEnded: ReactNode }) {
  const chat = useAgentChat<typeof claim.contract>({ id, fetch: fetchAsAccount });
  const { state, messages, isAnswering, hasEnded, error } = chat;
  const [isWithdrawing, setWithdrawing] = useState(false);
  const mayWithdraw = state && !hasEnded && state.data.paidCents === undefined;
  const isIdle = !isAnswering && !hasEnded && !messages.some(({ delivery }) => delivery === "sending");

  return (
    <>
      <div className="summary">
        <a href="#">‹ Claims</a>
        {state && <Progress state={state.state} />}
        {mayWithdraw && <button onClick={() => setWithdrawing(true)}>Withdraw</button>}
      </div>
      <Problem error={error} />
      {!state ? (
        <Empty>{!error && "Loading your claim…"}</Empty>
      ) : (
        <Log>
          {chat.hasEarlier && <button onClick={chat.loadEarlier}>Show earlier messages</button>}
          {messages.map((message) => (
            <Message key={message.id} message={message} chat={chat} />
          ))}
          {isAnswering ? (
            <Answering stop={state.phase === "thinking" ? chat.stop : undefined} />
          ) : (
            <Question chat={chat} />
          )}
          {state.phase === "blocked" && (
            <p className="notice">We are having trouble on our side. Your claim is safe, and will go on here.</p>
          )}
        </Log>
      )}
      {hasEnded ? (
        <div className="composer">{whenEnded}</div>
      ) : mayWithdraw && isWithdrawing ? (
        <Withdrawal id={id} close={() => setWithdrawing(false)} />
      ) : (
        state && (
          <Composer id={id} onSend={chat.send}>
            {isScripted && state.state !== "desk" && (
              <div className="suggestions" role="group" aria-label="Suggestions">
                <small>Scripted model:</small>
                {suggestionsFor(state).map((message) => (
                  <button key={message.text} type="button" disabled={!isIdle} onClick={() => chat.send(message)}>
                    {message.text}
                  </button>
                ))}
              </div>
            )}
          </Composer>
        )
      )}
    </>
  );
}

function Message({ message, chat }: { message: ClaimMessage; chat: ClaimChat }) {
  const { id, role, parts, delivery, error, mayArrive } = message;
  return (
    <div className={`message ${delivery ?? ""}`}>
      {parts.map((part, index) => (
        <Part key={index} part={part} isOwn={role === "user"} />
      ))}
      {delivery && !error && <small className="delivery">{delivery === "sent" ? "Sent" : "Sending…"}</small>}
      <Problem lead={mayArrive ? "This may not have arrived." : "Not sent."} error={error}>
        <div className="buttons">
          {!chat.hasEnded && <button onClick={() => chat.retry(id)}>Try again</button>}
          {!mayArrive && <button onClick={() => chat.discard(id)}>Remove</button>}
        </div>
      </Problem>
    </div>
  );
}

function Part({ part, isOwn }: { part: ClaimMessage["parts"][number]; isOwn: boolean }) {
  if (part.type === "tool-confirm") return part.state === "output-available" && <small>✓ You confirmed this.</small>;
  const isStaff = part.type === "text" && part.providerMetadata?.stateline?.staff;
  const content =
    (part.type === "file" && <Photo {...part} name={part.filename} />) ||
    (part.type === "text" && part.text) ||
    (part.type === "data-draft" && part.data.text);
  return (
    content && (
      <Bubble isOwn={isOwn} label={isStaff ? "Staff" : undefined}>
        {content}
      </Bubble>
    )
  );
}

function Answering({ stop }: { stop?(): unknown }) {
  return (
    <div className="buttons">
      <span className="typing" role="status" aria-label="Answering">
        •••
      </span>
      {stop && <button onClick={stop}>Stop</button>}
    </div>
  );
}

/** The buttons for the latest question, whose text is the assistant's last message. */
function Question({ chat: { questions, state, confirm } }: { chat: ClaimChat }) {
  const question = questions.at(-1);
  if (!question) return null;
  const { id, delivery, error, mayArrive } = question;
  if (delivery && !error) return <small className="delivery">Sending…</small>;
  // The other questions are about an item that the assistant is not sure it has understood.
  const isOfClaim = state?.state === "confirm" && questions.length === 1;
  return (
    <>
      <div className="buttons">
        <button className="primary" onClick={() => confirm(id, true)}>
          {isOfClaim ? "Yes, make the claim" : "Yes"}
        </button>
        <button onClick={() => confirm(id, false)}>{isOfClaim ? "No, change it" : "No"}</button>
      </div>
      <Problem lead={mayArrive ? "Your answer may not have arrived." : "Your answer was not sent."} error={error} />
    </>
  );
}

function Withdrawal({ id, close }: { id: string; close(): void }) {
  const { isBusy, error, attempt } = useAttempt();
  return (
    <div className="composer" role="group" aria-label="Withdraw">
      <p>Withdraw this claim? It will be closed, with no refund.</p>
      <Problem error={error} />
      <div className="buttons">
        <button
          className="danger"
          disabled={isBusy}
          onClick={() => attempt(() => post(`/api/claims/${id}/withdraw`).then(close))}
        >
          Yes, withdraw it
        </button>
        <button autoFocus onClick={close}>
          Keep it
        </button>
      </div>
    </div>
  );
}
