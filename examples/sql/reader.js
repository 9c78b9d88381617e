// Runs statements in a process of its own, because only a kill stops a query of better-sqlite3.
import { Worker } from "node:worker_threads";
import Database from "better-sqlite3";

// A query that never ends must not outlive a parent that was killed.
const watch = `setInterval(() => process.ppid === ${process.ppid} || process.kill(process.pid, "SIGKILL"), 1000)`;
new Worker(watch, { eval: true }).unref();

process.on("message", (request) => {
  let database;
  try {
    database = new Database(request.path, { readonly: true, fileMustExist: true });
    database.pragma("temp_store = MEMORY");
    process.send({ result: execute(database, request) });
  } catch (error) {
    process.send({ error: error.message });
  } finally {
    database?.close();
  }
});

const COMMENTS = /^(?:\s|--[^\n]*\n|\/\*(?:[^*]|\*(?!\/))*\*\/)*/;
const TABLES = "SELECT name FROM sqlite_schema WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*' ORDER BY 1";
const COLUMNS = `SELECT name, type, pk AS primaryKey,
  (SELECT "table" || coalesce('.' || "to", '') FROM pragma_foreign_key_list(:table) WHERE "from" = name) AS refersTo
  FROM pragma_table_info(:table)`;

function execute(database, { sql, ...caps }) {
  const text = sql.replace(COMMENTS, "").trim();
  if (/^show\s+tables\s*;?$/i.test(text)) return { kind: "schema", ...read(database.prepare(TABLES), caps) };

  const table = /^desc(?:ribe)?\s+([^;]+);?$/i
    .exec(text)?.[1]
    .trim()
    .replace(/^["'`[](.*)["'`\]]$/, "$1");
  if (table !== undefined) {
    const columns = read(database.prepare(COLUMNS).bind({ table }), caps);
    if (columns.rows.length === 0) throw new Error(`no such table: ${table}`);
    return { kind: "schema", ...columns };
  }

  // Asked before `prepare`, which is when some pragmas act. A read-only file would still allow ATTACH and VACUUM INTO.
  const statement = /^(select|with|values)\b/i.test(text) ? database.prepare(text) : undefined;
  if (!statement?.readonly) throw new Error("Only SHOW TABLES, DESCRIBE table and SELECT are allowed.");
  return { kind: "select", ...read(statement, caps) };
}

function read(statement, { maxRows, maxBytes }) {
  const columns = statement.columns().map(({ name }) => name);
  const rows = [];
  let size = 0;
  for (const values of statement.raw().safeIntegers().iterate()) {
    const row = values.map(plain);
    size += Buffer.byteLength(JSON.stringify(row));
    if (rows.length === maxRows || size > maxBytes) return { columns, rows, truncated: true };
    rows.push(row);
  }
  return { columns, rows, truncated: false };
}

/** What JSON would change becomes text. */
function plain(value) {
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  if (typeof value === "number" && !Number.isFinite(value)) return String(value);
  return Buffer.isBuffer(value) ? `[blob of ${value.length} bytes]` : value;
}
