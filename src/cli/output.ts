// What commands write. `print` takes finished text: pass anything from outside through text.ts first.
import { mkdir, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import Table from "cli-table3";
import picocolors from "picocolors";
import { block, json, line } from "./text.js";

/** Plain in a pipe, where picocolors alone would still colour under CI. */
export const colors = picocolors.createColors(
  picocolors.isColorSupported && (process.stdout.isTTY || Number(process.env.FORCE_COLOR) > 0),
);

export function print(text = ""): void {
  process.stdout.write(`${text}\n`);
}

/** For remarks that a reader of the output should not have to filter out. */
export function note(text: string): void {
  process.stderr.write(`${text}\n`);
}

/** Writes the file of an `--out`, and makes its folder. */
export async function writeOut(file: string, content: string): Promise<void> {
  await mkdir(dirname(file), { recursive: true });
  await writeFile(file, content);
}

/** Prints `value` under --json, else the text. */
export function report(flags: { json?: boolean }, value: unknown, text: () => string): void {
  print(flags.json ? json(value, 2) : text());
}

/** A table with no borders, one row to a line. It makes its cells safe. */
export function table(head: string[], rows: (string | undefined)[][]): string {
  const edges = ["top", "bottom"].flatMap((edge) => [edge, `${edge}-mid`, `${edge}-left`, `${edge}-right`]);
  const borders = [...edges, "left", "left-mid", "mid", "mid-mid", "right", "right-mid"];
  const layout = new Table({
    head: head.map((title) => colors.dim(title)),
    chars: { ...Object.fromEntries(borders.map((border) => [border, ""])), middle: "  " },
    style: { head: [], border: [], "padding-left": 0, "padding-right": 0 },
  });
  for (const row of rows) layout.push(row.map((cell) => line(cell ?? "-")));
  return layout.toString().replace(/ +$/gm, "");
}

/** Labelled lines of finished text. Fields with no value are left out. */
export function fields(values: Record<string, string | undefined>): string {
  const present = Object.entries(values).filter(([, value]) => value);
  const width = Math.max(...present.map(([label]) => label.length)) + 2;
  const indent = `\n${" ".repeat(width + 2)}`;
  return present
    .map(([label, value]) => `  ${colors.dim(label.padEnd(width))}${value?.replaceAll("\n", indent)}`)
    .join("\n");
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Under --json the error is the command's output. */
export function printError(error: unknown, flags: { json?: boolean }): void {
  const { name = "Error", code, stack } = error instanceof Error ? (error as Error & { code?: unknown }) : {};
  const message = messageOf(error);
  if (flags.json) return print(json({ error: { name, code, message } }));
  const label = name === "RefusedError" ? `refused (${line(String(code))}):` : "error:";
  note(`${colors.red(label)} ${block((process.env.STATELINE_DEBUG && stack) || message, "  ")}`);
}
