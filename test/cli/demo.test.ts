import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { readLedger } from "../../examples/refund/shop.js";
import { launch } from "./cli.js";

it("the demo kills its worker during the payment, pays once and ends by itself", async () => {
  const cwd = mkdtempSync(join(tmpdir(), "stateline-"));
  const demo = launch("examples/refund/demo.ts", [], { cwd });
  onTestFinished(() => {
    demo.child.kill();
    rmSync(cwd, { recursive: true, force: true });
  });
  const { code, stdout, stderr } = await demo.done;
  expect(code, stdout + stderr).toBe(0);
  expect(stdout).toMatch(/SCRIPTED.*→ signOff.*→ pay.*SIGKILL.*\(attempt 2\).*→ refunded.*Temporal UI/s);
  const [folder = ""] = readdirSync(join(cwd, ".stateline"));
  expect(readLedger(join(cwd, ".stateline", folder, "shop.db"))).toMatchObject([{ orderId: "1042", cents: 24900 }]);
});
