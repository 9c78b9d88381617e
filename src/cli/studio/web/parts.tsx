// Small pieces that several panels use.
import { useEffect, useRef, type ReactNode } from "react";
import type { Usage } from "../../../client.js";
import { filesIn, mapFiles, type FileRef } from "../../../interfaces/file.js";
import { post, useLoaded } from "./api.js";
import { useAttempt, useIdFor } from "./attempt.js";

export function Problem({ children }: { children?: string }): ReactNode {
  return (
    children && (
      <p className="problem" role="alert">
        {children}
      </p>
    )
  );
}

export function Hint({ children }: { children: ReactNode }): ReactNode {
  return <p className="hint">{children}</p>;
}

/** A phase, or what a run waits for. */
export function Badge({ children: word }: { children: string }): ReactNode {
  return <span className={`badge ${word}`}>{word.replace("waiting_", "waits for ").replace("_", " ")}</span>;
}

export function Json({ value }: { value: unknown }): ReactNode {
  const short = mapFiles(value, ({ name, mediaType, size }) => `${name ?? "file"} (${mediaType}, ${size} bytes)`);
  return (
    <>
      <pre>{JSON.stringify(short, null, 2)}</pre>
      <Files files={filesIn(value)} />
    </>
  );
}

export function Files({ files = [] }: { files?: FileRef[] }): ReactNode {
  return files.map((file, index) => <Attachment key={`${index} ${file.hash}`} file={file} />);
}

function Attachment({ file }: { file: FileRef }): ReactNode {
  const { value: url, error } = useLoaded(
    async () => URL.createObjectURL(await (await post("file", { file })).blob()),
    [],
  );
  useEffect(() => () => void (url && URL.revokeObjectURL(url)), [url]);
  const name = file.name ?? file.mediaType;
  return (
    <a className="attachment" href={url} download={name} title={error}>
      {url && /^image\/(png|jpeg|gif|webp)$/.test(file.mediaType) ? <img src={url} alt={name} /> : name}
    </a>
  );
}

interface DialogProps {
  title: string;
  submit: string;
  /** It cannot be submitted yet. */
  isLoading?: boolean;
  /** It shows what came of its form. */
  staysOpen?: boolean;
  /** `id` is the same when the same form is submitted again. */
  onSubmit(form: FormData, id: string): Promise<unknown>;
  onClose(): void;
  children: ReactNode;
}

export function Dialog({ title, submit, isLoading, staysOpen, onSubmit, onClose, children }: DialogProps): ReactNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const { isBusy, lastError, attempt } = useAttempt();
  const idFor = useIdFor();
  useEffect(() => dialog.current!.showModal(), []);
  return (
    <dialog ref={dialog} onClose={onClose} aria-label={title}>
      <form
        onSubmit={async (event) => {
          event.preventDefault();
          const form = new FormData(event.currentTarget);
          const isDone = !isLoading && (await attempt(() => onSubmit(form, idFor(contentOf(form)))));
          if (isDone && !staysOpen) dialog.current?.close();
        }}
      >
        <h2>{title}</h2>
        {children}
        <Problem>{lastError}</Problem>
        <div className="buttons">
          <button className="primary" aria-disabled={isBusy || isLoading}>
            {submit}
          </button>
          <button type="button" onClick={() => dialog.current!.close()}>
            Close
          </button>
        </div>
      </form>
    </dialog>
  );
}

export function contentOf(form: FormData): unknown {
  return [...form].map(([name, value]) => [name, value instanceof File ? [value.name, value.size] : value]);
}

export function clockTime(iso: string): string {
  const time = new Date(iso);
  return time.toDateString() === new Date().toDateString() ? time.toLocaleTimeString() : time.toLocaleString();
}

export function duration(ms: number): string {
  return ms < 1000
    ? `${Math.round(ms)} ms`
    : ms < 120_000
      ? `${(ms / 1000).toFixed(1)} s`
      : `${Math.round(ms / 60_000)} min`;
}

export function cost({ inputTokens, outputTokens, dollars }: Usage): string {
  return `${(inputTokens + outputTokens).toLocaleString()} tokens${dollars ? ` · $${dollars.toFixed(4)}` : ""}`;
}
