// Tells a model what has happened since its last turn. It names steps and tools, and leaves their values to the data,
// of which a state may `show` only a part.
import { clip } from "../../util/text.js";
import type { Definition } from "../definition/definition.js";
import { modelsOf } from "../definition/uses.js";
import type { SentenceName } from "../prompt/sentences.js";
import type { RunDraft } from "./draft.js";
import type { How } from "./transitions.js";

const MAX_LINES = 8;
const MAX_LINE = 400;

const withModels = new WeakMap<Definition, boolean>();

export function addNews(draft: RunDraft, name: SentenceName, values: Record<string, string>): void {
  const { run, definition } = draft;
  if (!definition) return;
  if (!withModels.has(definition)) withModels.set(definition, modelsOf(definition).length > 0);
  if (!withModels.get(definition)) return;
  const line = clip(draft.sentence(name, values), MAX_LINE);
  run.news = [...(run.news ?? []).filter((it) => it !== line), line].slice(-MAX_LINES);
}

/** On entering a state again: says what has brought the run back, if a model works there. */
export function explainReturn(draft: RunDraft, { from, via }: How): void {
  const { run, state } = draft;
  if (from === undefined || run.visits[run.state] === 1 || !("prompt" in state) || draft.transcript.fresh) return;
  if (via === "onError" && run.error) addNews(draft, "cameBackOnError", { from, message: run.error.message });
  else if (!run.known?.includes(run.state)) addNews(draft, "cameBack", { from, via });
}

/** Moves the news to the transcript. A fresh thread sees nothing of other visits, so it gets none. */
export function tellNews(draft: RunDraft): void {
  const { run, transcript } = draft;
  if (!run.news || (transcript.fresh && !transcript.side)) return;
  draft.append({
    role: "note",
    text: draft.sentence("news", { lines: run.news.map((line) => `- ${line}`).join("\n") }),
  });
  delete run.news;
}
