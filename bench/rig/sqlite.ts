// Imported from here, better-sqlite3 is the root's copy, which is already compiled.
export { default as Database } from "better-sqlite3";
