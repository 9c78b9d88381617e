// The shops' own records, in SQLite. Where an open claim stands is not among them: its run knows that.
import Database from "better-sqlite3";

const SCHEMA = `
  CREATE TABLE IF NOT EXISTS orders (
    id TEXT, user TEXT NOT NULL, item TEXT, cents INTEGER NOT NULL, PRIMARY KEY (id, item)
  );
  CREATE TABLE IF NOT EXISTS claims (
    id TEXT PRIMARY KEY, tenant TEXT NOT NULL, user TEXT NOT NULL,
    madeAt TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')), ending TEXT
  );
  CREATE TABLE IF NOT EXISTS refunds (
    idempotencyKey TEXT PRIMARY KEY, claim TEXT NOT NULL,
    orderId TEXT NOT NULL, item TEXT NOT NULL, cents INTEGER NOT NULL, payout TEXT NOT NULL
  );
  INSERT OR IGNORE INTO orders VALUES
    ('K-1', 'kitchen-customer', 'kettle', 4500), ('K-1', 'kitchen-customer', 'teapot', 2800),
    ('K-2', 'kitchen-customer', 'blender', 8900),
    ('C-1', 'cycle-customer', 'helmet', 7900), ('C-1', 'cycle-customer', 'lamp', 2400),
    ('C-2', 'cycle-customer', 'saddle', 5500);
`;

export type Shops = Database.Database;

/** Opens the database, which starts with sample orders. */
export function openShops(path: string): Shops {
  return new Database(path).exec(SCHEMA);
}

/** Whose claim this is. Every route asks this before it touches a run. */
export function ownerOf(shops: Shops, claim: string): { tenant: string; user: string } | undefined {
  return shops
    .prepare<[string], { tenant: string; user: string }>("SELECT tenant, user FROM claims WHERE id = ?")
    .get(claim);
}
