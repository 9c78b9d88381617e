// Scores by execution result: an answer is right if its rows are the expected ones, however the query was written.
import { z } from "zod";
import { Table } from "./agent.js";

const Expected = z.object({ rows: Table.shape.rows, ordered: z.boolean().default(false) });

/** Columns count in their order, and their names do not. Numbers agree to nine significant digits. */
export function score({ output, expect }: { output: unknown; expect?: unknown }): boolean {
  const answer = Table.parse(output);
  const { rows, ordered } = Expected.parse(expect);
  const canonical = (table: Table["rows"]) => {
    const lines = table.map((row) => JSON.stringify(row.map(rounded)));
    return (ordered ? lines : lines.sort()).join("\n");
  };
  return !answer.truncated && canonical(answer.rows) === canonical(rows);
}

function rounded(cell: unknown): unknown {
  return typeof cell === "number" && !Number.isInteger(cell) ? Number(cell.toPrecision(9)) : cell;
}
