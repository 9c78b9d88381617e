// Text files as editors save them, and writes that never leave half a file.
import { lstat, mkdir, readFile, rm } from "node:fs/promises";
import { dirname } from "node:path";
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import writeFileAtomic from "write-file-atomic";

export interface Style {
  encoding: "utf-8" | "utf-16le" | "utf-16be";
  bom: boolean;
  eol: string;
}

export const PLAIN: Style = { encoding: "utf-8", bom: false, eol: "\n" };

/** `text` has no BOM and only line feeds. `lossy` tells that some bytes did not fit the encoding. */
export function decode(bytes: Buffer): { text: string; style: Style; lossy: boolean } {
  const encoding = getBOMEncoding(bytes) ?? "utf-8";
  const raw = new TextDecoder(encoding, { ignoreBOM: true }).decode(bytes);
  return {
    text: raw.replace(/^\uFEFF+/, "").replace(/\r*\n|\r/g, "\n"),
    style: { encoding, bom: raw.startsWith("\uFEFF"), eol: /\r\n?|\n/.exec(raw)?.[0] ?? "\n" },
    lossy: raw.includes("\0") || !encode(raw, { encoding, bom: false, eol: "\n" }).equals(bytes),
  };
}

export function encode(text: string, { encoding, bom, eol }: Style): Buffer {
  const raw = (bom ? "\uFEFF" : "") + text.replaceAll("\n", eol);
  if (encoding === "utf-8") return Buffer.from(raw);
  const bytes = Buffer.from(raw, "utf16le");
  return encoding === "utf-16be" ? bytes.swap16() : bytes;
}

export async function readIfPresent(path: string): Promise<Buffer | undefined> {
  try {
    return await readFile(path);
  } catch (error) {
    if (["ENOENT", "ENOTDIR", "EISDIR"].includes((error as NodeJS.ErrnoException).code ?? "")) return undefined;
    throw error;
  }
}

/** Replaces the file in one step and keeps its mode. A link is replaced, never written through. */
export async function writeAtomic(path: string, content: Buffer | string): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  if ((await lstat(path).catch(() => undefined))?.isSymbolicLink()) await rm(path);
  await writeFileAtomic(path, content);
}
