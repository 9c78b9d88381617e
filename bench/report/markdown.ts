import type { Finding } from "./types.js";

export function findingText({ title, note, tables }: Finding): string {
  return [`### ${title}`, note, ...tables.map(table)].join("\n\n");
}

export function targetsText(findings: Finding[]): string {
  const rows = findings
    .flatMap(({ targets }) => targets)
    .map(({ work, target, measured, met }) => [work, target, measured, met ? "met" : "**missed**"]);
  return rows.length > 0 ? table([["work", "target", "measured", "verdict"], ...rows]) : "";
}

export function table([head, ...rows]: string[][]): string {
  const widths = head!.map((_cell, column) => Math.max(3, ...[head!, ...rows].map((row) => row[column]!.length)));
  const line = (cells: string[]) => `| ${cells.map((cell, column) => cell.padEnd(widths[column]!)).join(" | ")} |`;
  return [head!, widths.map((width) => "-".repeat(width)), ...rows].map(line).join("\n");
}
