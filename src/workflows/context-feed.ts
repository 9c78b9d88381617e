// Keeps history linear: a model activity is sent only what has changed since the call before.
import type { ModelTask } from "../activities/protocol.js";
import { bytes } from "../machine/json.js";
import { diff, type Patch } from "../machine/patch.js";
import type { RunState } from "../machine/snapshot.js";
import { contextOf, type PromptContext } from "../machine/transcript.js";
import { LIMITS } from "../machine/wire.js";

/** Where several workers take turns, each is a few versions behind. */
const KEPT = 8;

export class ContextFeed {
  private version = 0;
  private readonly sent = new Map<number, PromptContext>();

  next({ snapshot, transcript }: RunState): NonNullable<ModelTask["context"]> {
    const context = contextOf(transcript, snapshot.data);
    const patch = diff(this.sent.get(this.version), context) ?? {};
    this.sent.set(++this.version, context);
    this.sent.delete(this.version - KEPT);
    return bytes(patch) > LIMITS.page ? { version: this.version } : { version: this.version, patch };
  }

  /** For a worker that lacks the version before. */
  read(version: number, have: number | undefined): Patch {
    const context = this.sent.get(version);
    if (!context) throw new Error(`The run has moved on from version ${version} of its context.`);
    const known = have === undefined ? undefined : this.sent.get(have);
    return diff(known, context) ?? {};
  }
}
