// Asks a step again under an edited prompt, and shows the answer beside the recorded one.
import { useState, type ReactNode } from "react";
import type { AskedAgain, Side } from "../ask-again.js";
import { call } from "./api.js";
import { cost, Dialog, Hint } from "./parts.js";

interface Props {
  run: string;
  step: number;
  prompt: string;
  onClose(): void;
}

export function AskAgain({ run, step, prompt, onClose }: Props): ReactNode {
  const [result, setResult] = useState<AskedAgain | "asking">();
  async function ask(form: FormData): Promise<void> {
    setResult("asking");
    const answer = call("askAgain", { run, step, prompt: String(form.get("prompt")).replaceAll("\r\n", "\n") });
    setResult(await answer.catch(() => undefined));
    await answer;
  }
  return (
    <Dialog title={`Ask step ${step} again`} submit="Ask" staysOpen onSubmit={ask} onClose={onClose}>
      <Hint>This calls the model once more. It runs no tool, and changes neither the run nor your code.</Hint>
      <label>
        <span>Prompt</span>
        <textarea className="code" name="prompt" rows={8} defaultValue={prompt} />
      </label>
      <div role="status" className="comparison">
        {result === "asking" && <Hint>Asking…</Hint>}
        {typeof result === "object" && (
          <>
            <strong>{result.isEqual ? "It decides the same." : "It decides otherwise."}</strong>
            <Answer title="Recorded" {...result.recorded} />
            <Answer title="Asked again" tone={result.isEqual ? "" : "warning"} {...result.again} />
          </>
        )}
      </div>
    </Dialog>
  );
}

function Answer({
  title,
  tone = "",
  decision,
  text,
  model,
  usage,
}: Side & { title: string; tone?: string }): ReactNode {
  return (
    <section className={`card ${tone}`} aria-label={title}>
      <h3>{title}</h3>
      <p>It {decision}.</p>
      {text && <pre>{text}</pre>}
      {usage && <Hint>{`${model} · ${cost(usage)}`}</Hint>}
    </section>
  );
}
