// The shop's orders and its payment ledger, in SQLite.
import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import Database from "better-sqlite3";

export interface Payment {
  receipt: string;
  orderId: string;
  cents: number;
  idempotencyKey: string;
}

const SCHEMA = `
  CREATE TABLE IF NOT EXISTS orders (
    id TEXT PRIMARY KEY, item TEXT NOT NULL, cents INTEGER NOT NULL, daysSinceDelivery INTEGER NOT NULL
  );
  CREATE TABLE IF NOT EXISTS payments (
    number INTEGER PRIMARY KEY,
    receipt TEXT AS ('R-' || number),
    orderId TEXT NOT NULL REFERENCES orders,
    cents INTEGER NOT NULL,
    idempotencyKey TEXT NOT NULL UNIQUE
  );
  INSERT OR IGNORE INTO orders VALUES
    ('1041', 'Mug', 1800, 3),
    ('1042', 'Espresso machine', 24900, 5),
    ('1043', 'Kettle', 4500, 90);
`;

/** Opens the database, which starts with three sample orders. */
export function openShop(path: string): Database.Database {
  mkdirSync(dirname(path), { recursive: true });
  return new Database(path).exec(SCHEMA);
}

/** Every payment, oldest first. */
export function readLedger(path: string): Payment[] {
  const shop = openShop(path);
  try {
    return shop
      .prepare<[], Payment>("SELECT receipt, orderId, cents, idempotencyKey FROM payments ORDER BY number")
      .all();
  } finally {
    shop.close();
  }
}
