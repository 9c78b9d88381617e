// Writes a run's events and drafts as they come.
import type { Draft, TraceEvent } from "../../client.js";
import { AGENT, describeEvent } from "../describe.js";
import { block } from "../text.js";

export class Screen {
  /** The text of a draft whose line is still open. */
  #draft = "";

  constructor(private readonly write: (text: string) => void) {}

  /** Only ever appends, so a reply that was streamed is completed and not repeated. */
  show(item: TraceEvent | Draft): void {
    if (item.type !== "draft" && item.type !== "reply") {
      const text = describeEvent(item);
      if (text !== undefined) this.print(text);
      return;
    }
    const text = block(item.text.trim());
    if (!text.startsWith(this.#draft)) this.endDraft();
    if (text) this.write(this.#draft ? text.slice(this.#draft.length) : AGENT + text);
    this.#draft = text;
    if (item.type === "reply") this.endDraft();
  }

  /** Takes text that is already safe. */
  print(text: string): void {
    this.endDraft();
    this.write(`${text}\n`);
  }

  endDraft(): void {
    if (this.#draft) this.write("\n");
    this.#draft = "";
  }
}
