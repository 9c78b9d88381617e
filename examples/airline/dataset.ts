// Reads τ-bench's airline files where they lie. Nothing is ever written to them.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { z } from "zod";
import { Cabin, Reservation, Route, User } from "./records.js";

export const DATA_FOLDER =
  process.env.TAU_AIRLINE ?? fileURLToPath(new URL("../../../shared/data/tau-airline", import.meta.url));

/** The moment at which the database was frozen, in the airline's zone. */
const NOW = "2024-05-15T15:00:00";

const ByCabin = z.record(Cabin, z.number());
const Flight = Route.extend({
  flight_number: z.string(),
  scheduled_departure_time_est: z.string(),
  /** Ends in "+1" when it is on the next day. */
  scheduled_arrival_time_est: z.string(),
  dates: z.record(
    z.string(),
    z.object({ status: z.string(), available_seats: ByCabin.optional(), prices: ByCabin.optional() }),
  ),
});

export const Tables = z.object({
  users: z.record(z.string(), User),
  reservations: z.record(z.string(), Reservation),
  flights: z.record(z.string(), Flight),
});

export type Flight = z.output<typeof Flight>;
export type Dataset = z.output<typeof Tables> & { policy: string; now: string };

export function readDataset(folder: string): Dataset {
  const path = join(folder, "db.json");
  const tables = parse(Tables, readText(path), path);
  return { ...tables, policy: readText(join(folder, "policy.md")), now: NOW };
}

export function readLines<S extends z.ZodType>(schema: S, path: string): z.output<S>[] {
  return readText(path)
    .split("\n")
    .flatMap((line, index) => (line.trim() === "" ? [] : [parse(schema, line, `${path}:${index + 1}`)]));
}

function readText(path: string): string {
  if (!existsSync(path))
    throw new Error(`There is no ${path}. Set TAU_AIRLINE to the folder of τ-bench's airline data.`);
  return readFileSync(path, "utf8").replace(/^\uFEFF/, "");
}

function parse<S extends z.ZodType>(schema: S, text: string, where: string): z.output<S> {
  try {
    return schema.parse(JSON.parse(text));
  } catch (cause) {
    throw new Error(`${where}: ${cause instanceof z.ZodError ? z.prettifyError(cause) : String(cause)}`, { cause });
  }
}
