// The firm's vendors, orders and payments, and what it knows of its mail, in SQLite.
import Database from "better-sqlite3";
import type { Bill } from "./workflows.js";

const SCHEMA = `
  PRAGMA journal_mode = WAL;
  CREATE TABLE IF NOT EXISTS vendors (address TEXT PRIMARY KEY COLLATE NOCASE, vendor TEXT NOT NULL);
  CREATE TABLE IF NOT EXISTS orders (id TEXT PRIMARY KEY, vendor TEXT NOT NULL, item TEXT NOT NULL, cents INTEGER NOT NULL);
  CREATE TABLE IF NOT EXISTS payments (
    id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE,
    vendor TEXT NOT NULL, "order" TEXT NOT NULL, number TEXT NOT NULL, cents INTEGER NOT NULL
  );
  CREATE TABLE IF NOT EXISTS mails (
    id TEXT NOT NULL, run TEXT NOT NULL, vendor TEXT NOT NULL, seq INTEGER NOT NULL, isOurs INTEGER NOT NULL,
    PRIMARY KEY (id, run)
  );
  CREATE TABLE IF NOT EXISTS tray (number INTEGER PRIMARY KEY, id TEXT NOT NULL, why TEXT NOT NULL, raw BLOB NOT NULL, UNIQUE (id, raw));
`;

/** A mail that belongs to a run. Whoever answers it has read the run's replies up to `seq`. */
export interface KnownMail {
  id: string;
  run: string;
  vendor: string;
  seq: number;
  isOurs: 0 | 1;
}

export type Books = ReturnType<typeof openBooks>;

export function openBooks(path: string) {
  const db = new Database(path).exec(SCHEMA);
  const all = <Row>(sql: string, ...values: unknown[]) => db.prepare<unknown[], Row>(sql).all(...values);
  const run = (sql: string, ...values: unknown[]) => void db.prepare(sql).run(...values);
  return {
    addVendor: (vendor: string, address: string) => run("INSERT INTO vendors VALUES (?, ?)", address, vendor),
    vendorAt: (address: string) =>
      all<{ vendor: string }>("SELECT vendor FROM vendors WHERE address = ?", address)[0]?.vendor,

    addOrder: (order: { id: string; vendor: string; item: string; cents: number }) =>
      run("INSERT INTO orders VALUES (:id, :vendor, :item, :cents)", order),
    findOrder(vendor: string, id: string) {
      const sql = "SELECT item, cents FROM orders WHERE vendor = ? AND id = ?";
      const [order] = all<{ item: string; cents: number }>(sql, vendor, id);
      return order ? { ...order, isPaid: all('SELECT 1 FROM payments WHERE "order" = ?', id).length > 0 } : null;
    },

    /** A STAND-IN for the bank. */
    transfer(bill: Bill, key: string): string {
      run("INSERT OR IGNORE INTO payments VALUES (NULL, :key, :vendor, :order, :number, :cents)", { ...bill, key });
      return `T-${all<{ id: number }>("SELECT id FROM payments WHERE key = ?", key)[0]?.id}`;
    },
    payments: () => all<Bill>('SELECT vendor, "order", number, cents FROM payments ORDER BY id'),

    addMail: (mail: KnownMail) => run("INSERT OR IGNORE INTO mails VALUES (:id, :run, :vendor, :seq, :isOurs)", mail),
    /** A mail with several invoices belongs to several runs. */
    findMail: (id: string) => all<KnownMail>("SELECT * FROM mails WHERE id = ?", id),
    runsOf: (vendor: string) =>
      new Set(all<KnownMail>("SELECT run FROM mails WHERE vendor = ?", vendor).map((mail) => mail.run)),

    /** Keeps a mail that no run has taken, and returns its number. */
    addToTray(id: string, why: string, raw: Buffer): number | undefined {
      run("INSERT OR IGNORE INTO tray VALUES (NULL, ?, ?, ?)", id, why, raw);
      return all<{ number: number }>("SELECT number FROM tray WHERE id = ? AND raw = ?", id, raw)[0]?.number;
    },
    tray: () => all<{ number: number; id: string; why: string }>("SELECT number, id, why FROM tray ORDER BY number"),
    close: () => void db.close(),
  };
}
