import { useState, type ReactNode } from "react";
import type { Status } from "../../../client.js";
import { call } from "./api.js";
import { Dialog, Hint } from "./parts.js";

/** Saves a run as a file for `replay`, `eval` and `compare`. */
export function SaveCase({ status, onClose }: { status: Status; onClose(): void }): ReactNode {
  const [path, setPath] = useState<string>();
  async function save(form: FormData): Promise<void> {
    setPath(undefined);
    setPath(await call("saveCase", { run: status.id, name: String(form.get("name")) }));
  }
  return (
    <Dialog title="Save the run as a case" submit="Save" staysOpen onSubmit={save} onClose={onClose}>
      <Hint>
        The file goes in the folder cases/. It holds all that was said and done so far, with nothing redacted.
      </Hint>
      <label>
        <span>Name</span>
        <input name="name" required autoComplete="off" placeholder="wrong-refund" />
      </label>
      <div role="status">
        {path && (
          <section className="card completed">
            <h3>Saved as {path}</h3>
            <p>To make it a test, with replay from stateline/testing:</p>
            <pre>{`await replay(agent, ${JSON.stringify(path)});`}</pre>
          </section>
        )}
      </div>
    </Dialog>
  );
}
