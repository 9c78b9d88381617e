// Where the customer writes. It never waits: the chat keeps what is sent, and says how far it has come.
import { convertFileListToFileUIParts, type FileUIPart } from "ai";
import { useRef, useState, type FormEvent, type ReactNode } from "react";
import { isPhoto, PHOTO_TYPES } from "../photos.js";
import { Failure, useAttempt } from "./http.js";
import { Problem } from "./parts.js";
import { useTyped } from "./tab.js";

/** The chat's handler takes 10 MB, and base64 makes a file a third larger. */
const MAX_BYTES = 7_000_000;
const PHOTO_PROBLEMS = {
  "too-large": "That photo is over 7 MB. Please send a smaller one.",
  invalid: "That file is not a photo. Please choose a JPEG or a PNG.",
};

interface Props {
  id: string;
  onSend(message: { text: string; files: FileUIPart[] }): void;
  children: ReactNode;
}

export function Composer({ id, onSend, children }: Props) {
  const [text = "", setText] = useTyped(`message ${id}`);
  const [files, setFiles] = useState<FileUIPart[]>([]);
  const picker = useRef<HTMLInputElement>(null);
  const { isBusy, error, attempt } = useAttempt();

  async function attach(input: HTMLInputElement) {
    try {
      for (const file of input.files ?? []) await checkPhoto(file);
      setFiles(await convertFileListToFileUIParts(input.files ?? undefined));
    } finally {
      // Otherwise the same file could not be chosen again.
      input.value = "";
    }
  }

  function send(event: FormEvent) {
    event.preventDefault();
    if (text.trim() === "" && files.length === 0) return;
    onSend({ text: text.trim(), files });
    setText("");
    setFiles([]);
  }

  return (
    <form className="composer" onSubmit={send}>
      {children}
      <Problem error={error} own={PHOTO_PROBLEMS} />
      {files.map(({ filename }) => (
        <div key={filename} className="buttons attached">
          <small>Attached: {filename}</small>
          <button type="button" onClick={() => setFiles([])}>
            Remove
          </button>
        </div>
      ))}
      <div className="buttons">
        <input
          ref={picker}
          type="file"
          accept={PHOTO_TYPES.join()}
          hidden
          onChange={({ target }) => attempt(() => attach(target))}
        />
        <button type="button" onClick={() => picker.current?.click()}>
          Photo
        </button>
        <input
          aria-label="Message"
          placeholder="Message"
          autoFocus
          value={text}
          onChange={({ target }) => setText(target.value)}
        />
        <button className="primary" disabled={isBusy}>
          Send
        </button>
      </div>
    </form>
  );
}

/** A browser takes a file's type from its name, so the file must also open as a picture. */
async function checkPhoto(file: File): Promise<void> {
  if (file.size > MAX_BYTES) throw new Failure("too-large");
  const picture = isPhoto({ mediaType: file.type }) && (await createImageBitmap(file).catch(() => undefined));
  if (!picture) throw new Failure("invalid");
  picture.close();
}
