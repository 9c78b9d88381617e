// A tiny database to try the agents on.
import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import Database from "better-sqlite3";

/** Writes the database unless it is there, and returns its path. */
export function sampleLibrary(path = ".stateline/library.db"): string {
  mkdirSync(dirname(path), { recursive: true });
  const database = new Database(path);
  database.exec(`
    CREATE TABLE IF NOT EXISTS books (id INTEGER PRIMARY KEY, title TEXT, author TEXT, year INTEGER);
    CREATE TABLE IF NOT EXISTS loans (id INTEGER PRIMARY KEY, book INTEGER REFERENCES books (id), lent TEXT, returned TEXT);
    INSERT OR IGNORE INTO books VALUES
      (1, 'Emma', 'Jane Austen', 1815), (2, 'Persuasion', 'Jane Austen', 1817), (3, 'Frankenstein', 'Mary Shelley', 1818),
      (4, 'Middlemarch', 'George Eliot', 1871), (5, 'Silas Marner', 'George Eliot', 1861);
    INSERT OR IGNORE INTO loans VALUES
      (1, 3, '2026-01-05', '2026-01-19'), (2, 1, '2026-02-02', NULL), (3, 2, '2026-02-09', NULL), (4, 3, '2026-02-11', NULL);
  `);
  database.close();
  return path;
}
