// Where a run stands, and the ways to step in.
import { useState, type ReactNode } from "react";
import type { Status } from "../../../client.js";
import { hasEnded } from "../../../machine/view/phase.js";
import { equal, type Fields } from "../../../util/json.js";
import type { AgentInfo } from "../../dev/messages.js";
import type { Action } from "../act.js";
import { call } from "./api.js";
import { useAttempt } from "./attempt.js";
import { TemporalLink } from "./links.js";
import { Badge, Dialog, Hint, Problem } from "./parts.js";
import { objectOf, SchemaFields, valueOf } from "./schema-form.js";

interface Props {
  status: Status;
  agent: AgentInfo;
}

type DialogProps = Props & { act(action: Action): Promise<void>; onClose(): void };

export function Toolbar({ status, agent, runsUrl }: Props & { runsUrl?: string }): ReactNode {
  const [open, setOpen] = useState<"event" | "amend" | "cancel">();
  const { isBusy, error, attempt } = useAttempt();
  const act = (action: Action): Promise<void> => call("act", { run: status.id, action });
  const dialog = { status, agent, act, onClose: () => setOpen(undefined) };
  return (
    <header className="toolbar">
      <div className="title">
        <h2>{status.state}</h2>
        <Badge>{status.phase}</Badge>
        <TemporalLink runsUrl={runsUrl} id={status.id}>
          Temporal UI ↗
        </TemporalLink>
      </div>
      {!hasEnded(status) && (
        <div className="buttons">
          {Object.keys(agent.events).length > 0 && <button onClick={() => setOpen("event")}>Send event</button>}
          <button aria-disabled={isBusy} onClick={() => attempt(() => act({ do: status.paused ? "resume" : "pause" }))}>
            {status.paused ? "Resume" : "Pause"}
          </button>
          <button onClick={() => setOpen("amend")}>Amend</button>
          <button onClick={() => setOpen("cancel")}>Cancel run</button>
        </div>
      )}
      <Problem>{error}</Problem>
      {open === "event" && <SendEvent {...dialog} />}
      {open === "amend" && <Amend {...dialog} />}
      {open === "cancel" && (
        <Dialog
          title="Cancel this run?"
          submit="Cancel the run"
          onSubmit={(_form, id) => act({ do: "cancel", id })}
          onClose={dialog.onClose}
        >
          <Hint>It takes the machine's onCancel, and undoes the calls that have an undo.</Hint>
        </Dialog>
      )}
    </header>
  );
}

function SendEvent({ agent: { events }, act, onClose }: DialogProps): ReactNode {
  const [name, setName] = useState(Object.keys(events)[0]!);
  const schema = events[name] ?? {};
  const send = async (form: FormData, id: string): Promise<void> =>
    act({ do: "send", id, name, payload: await valueOf(form, schema, "payload") });
  return (
    <Dialog title="Send an event" submit="Send" onSubmit={send} onClose={onClose}>
      <label>
        <span>Event</span>
        <select value={name} onChange={({ target }) => setName(target.value)}>
          {Object.keys(events).map((it) => (
            <option key={it}>{it}</option>
          ))}
        </select>
      </label>
      <SchemaFields key={name} schema={schema} name="payload" />
    </Dialog>
  );
}

function Amend({ status, agent, act, onClose }: DialogProps): ReactNode {
  // Only the fields that were edited are sent, so that what the run changes meanwhile is kept.
  const [shown] = useState<Fields>(status.data);
  async function amend(form: FormData, id: string): Promise<void> {
    const edited = objectOf(form, "data");
    const changed = Object.keys({ ...shown, ...edited }).filter((field) => !equal(shown[field], edited[field]));
    const data =
      changed.length > 0 ? Object.fromEntries(changed.map((field) => [field, edited[field] ?? null])) : undefined;
    await act({ do: "amend", id, data, to: String(form.get("to")) || undefined, reason: String(form.get("reason")) });
  }
  return (
    <Dialog title="Amend the run" submit="Amend" onSubmit={amend} onClose={onClose}>
      <label>
        <span>Data</span>
        <textarea className="code" name="data" rows={10} defaultValue={JSON.stringify(shown, null, 2)} />
      </label>
      <label>
        <span>Move to</span>
        <select name="to">
          <option value="">Stay in {status.state}</option>
          {agent.states.map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
      </label>
      <label>
        <span>Reason</span>
        <input name="reason" required defaultValue="Tried in the studio." />
      </label>
    </Dialog>
  );
}
