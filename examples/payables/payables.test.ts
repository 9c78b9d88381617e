// The agent in memory, and then the whole application: a real Temporal server, real SMTP, and the real Slack adapter with
// a stand-in for Slack. The model is scripted.
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { createMemoryState } from "@chat-adapter/state-memory";
import { NativeConnection } from "@temporalio/worker";
import type { SendMailOptions } from "nodemailer";
import { check } from "stateline";
import { connect } from "stateline/client";
import { explore, simulate, standIn } from "stateline/testing";
import { afterAll, beforeAll, describe, expect, inject, it, onTestFinished, vi } from "vitest";
import { payables } from "./agent.js";
import { openBooks } from "./books.js";
import { AWAY, runIdOf, takeMail } from "./mail/inbox.js";
import { ADDRESS } from "./mail/send.js";
import { createPayablesWorker, startFrontDesk } from "./office.js";
import { scriptedModel } from "./scripted-model.js";
import { startSlack } from "./stand-ins/slack.js";
import { answerTo, invoicePdf, pdfOf, sendToFirm, startMailboxes } from "./stand-ins/vendors.js";
import { payablesTools } from "./tools.js";

const OWNER = { id: "owner", roles: ["purchasing", "finance"] };
const TREASURER = { id: "treasurer", roles: ["finance"] };
const INVOICE = { number: "INV-1", order: "PO-1", cents: 1250_00 };

describe("in memory", () => {
  function start(data: Buffer, { vendor = "mill", isPaid = false, isBroken = (): boolean => false } = {}) {
    const books = openBooks(":memory:");
    books.addOrder({ id: "PO-1", vendor: "mill", item: "Paper", cents: 1200_00 });
    if (isPaid) books.transfer({ ...INVOICE, vendor }, "earlier");
    const findOrder: typeof books.findOrder = (...args) => {
      if (isBroken()) throw new Error("The books are locked.");
      return books.findOrder(...args);
    };
    const bank = standIn(payables, { pay: (bill) => ({ ...bill, reference: books.transfer(bill, "key") }) });
    const run = simulate(payables, {
      input: { vendor, letter: "", pdf: { data, mediaType: "application/pdf" } },
      models: { default: scriptedModel },
      tools: [payablesTools({ ...books, findOrder }, "finance"), bank],
    });
    const approve = async (by: typeof OWNER) =>
      run.decide((await run.settled()).approvals[0]!.id, { verdict: "approve", by });
    return { run, approve, paid: () => books.payments().map(({ cents }) => cents) };
  }

  it("passes `check`, and no walk of `explore` breaks a rule", async () => {
    expect(check(payables)).toEqual([]);
    const { outcomes } = await explore(payables, { walks: 20, seed: 1 });
    expect(outcomes.completed).toBeGreaterThan(0);
  });

  it.each([
    ["Yes, our mistake.", 1200_00],
    ["No, the rest is freight.", 1250_00],
  ])("waits days for the answer %j, and pays only once two different people have approved", async (answer, cents) => {
    const { run, approve, paid } = start(await invoicePdf(INVOICE));
    expect((await run.settled()).replies.at(-1)).toContain("May we pay $1,200.00?");
    await run.advance("5d");
    await run.say(answer);
    expect((await run.settled()).approvals[0]!.subject).toMatchObject({ cents });
    await approve(OWNER);
    await expect(approve(OWNER)).rejects.toMatchObject({ code: "unentitled" });
    expect(paid()).toEqual([]);
    await approve(TREASURER);
    expect([await run.result(), paid()]).toMatchObject([{ isPaid: true }, [cents]]);
  });

  it("lets staff pay the order's sum after a yes that code cannot be sure of", async () => {
    const { run, approve, paid } = start(await invoicePdf(INVOICE));
    await run.settled();
    const [whole] = (await run.ask("Yes.\n\n12 Mill Road, phone 555 0100")).approvals;
    expect(whole).toMatchObject({
      subject: { cents: 1250_00 },
      reason: expect.stringContaining("still pay $1,200.00"),
    });
    await run.decide(whole!.id, { verdict: "reject", by: OWNER });
    await approve(OWNER);
    await approve(TREASURER);
    expect([await run.result(), paid()]).toMatchObject([{ isPaid: true }, [1200_00]]);
  });

  it("shows staff a vendor who takes their yes back, and counts no approval that has not seen it", async () => {
    const { run, approve, paid } = start(await invoicePdf(INVOICE));
    await run.settled();
    await run.ask("Yes.");
    await approve(OWNER);
    const [old] = (await run.settled()).approvals;
    const [newer] = (await run.ask("Wait, do not pay.")).approvals;
    expect(newer!.unread).toEqual(["Wait, do not pay."]);
    await expect(run.decide(old!.id, { verdict: "approve", by: TREASURER })).rejects.toMatchObject({ code: "decided" });
    await run.decide(newer!.id, { verdict: "reject", by: TREASURER });
    expect([await run.result(), paid()]).toMatchObject([{ isPaid: false }, []]);
  });

  it.each([
    ["no answer", () => invoicePdf(INVOICE), {}],
    ["no such order", () => invoicePdf(INVOICE), { vendor: "another" }],
    ["already been paid", () => invoicePdf(INVOICE), { isPaid: true }],
    ["need an invoice", () => pdfOf("Our spring catalogue"), {}],
    ["could not read", () => pdfOf(""), {}],
    ["could not read", async () => Buffer.from("%PDF-1.7\nbroken"), {}],
  ])("declines, and says: %s", async (reason, pdf, options) => {
    const { run } = start(await pdf(), options);
    await run.settled();
    await run.advance("15d");
    expect(await run.result()).toEqual({ isPaid: false, reason: expect.stringContaining(reason) });
  });

  it("takes a failure of its own to staff, and not to the vendor", async () => {
    let isBroken = true;
    const { run } = start(await invoicePdf(INVOICE), { isBroken: () => isBroken });
    await run.advance("1h");
    expect((await run.settled()).approvals).toMatchObject([{ human: true, reason: expect.stringContaining("locked") }]);
    isBroken = false;
    await run.release({ by: TREASURER });
    expect((await run.settled()).state).toBe("ask");
  });
});

describe("by mail", () => {
  const until = <T>(look: () => T | Promise<T>) => vi.waitUntil(look, { timeout: 60_000, interval: 50 });
  const books = openBooks(":memory:");
  let office: Awaited<ReturnType<typeof open>>;

  async function open() {
    const [address, namespace, taskQueue] = [inject("address"), inject("namespace"), `payables-${randomUUID()}`];
    const connection = await NativeConnection.connect({ address });
    const client = await connect({ address, namespace, taskQueue, timeout: "60s" });
    const [slack, mailboxes] = [await startSlack(), await startMailboxes()];
    const shared = { client, books, slack: slack.options, state: createMemoryState() };
    const { web, smtp } = await startFrontDesk(shared);
    const options = { connection, namespace, taskQueue, relayPort: mailboxes.port, model: scriptedModel };
    const worker = await createPayablesWorker(shared, options);
    const running = worker.run();
    async function close() {
      worker.shutdown();
      await running;
      await Promise.all([web, smtp, slack, mailboxes, client, connection].map((it) => it.close()));
    }
    return { client, slack, mailboxes, close, send: (mail: SendMailOptions) => sendToFirm(smtp.port, mail) };
  }
  beforeAll(async () => void (office = await open()));
  afterAll(() => office.close());

  /** A new vendor sends an invoice that is above its order. */
  async function sendInvoice(name = "billing", more: SendMailOptions = {}) {
    const vendor = randomUUID();
    const from = `${name}@${vendor}.test`;
    books.addVendor(vendor, from);
    books.addOrder({ id: vendor, vendor, item: "Paper", cents: 1200_00 });
    const content = await invoicePdf({ ...INVOICE, order: vendor });
    const mail = {
      from,
      subject: "INV-1",
      messageId: `<${vendor}@test>`,
      attachments: [{ filename: "1.pdf", content }],
    };
    await office.send({ ...mail, ...more });
    const run = office.client.get(payables, runIdOf(vendor, content));
    const mails = () => office.mailboxes.received.filter(({ to }) => to?.[0]?.address === from);
    const mailWith = (words: string) => until(() => mails().find(({ text }) => text?.includes(words)));
    async function heard() {
      const texts: string[] = [];
      for await (const event of run.events({ follow: false })) if (event.type === "message") texts.push(event.text);
      return texts;
    }
    return { mail, run, mails, mailWith, heard };
  }

  const posted = (words: string) => until(() => office.slack.messages.find(({ text }) => text.includes(words)));

  function report(action: string, messageId: string): SendMailOptions {
    const raw = `From: Mail Delivery System <MAILER-DAEMON@relay.test>
Subject: Undelivered Mail Returned to Sender
Content-Type: multipart/report; report-type=delivery-status; boundary="b"

--b
Content-Type: text/plain

Yes, we are sorry to have to inform you.
--b
Content-Type: message/delivery-status

Reporting-MTA: dns; relay.test

Action: ${action}
Diagnostic-Code: smtp; 550 5.1.1 Mailbox closed
--b
Content-Type: text/rfc822-headers

Message-ID: ${messageId}
--b--
`;
    return { envelope: { from: "", to: ADDRESS }, raw };
  }

  it("takes neither a quote, an out-of-office answer nor another sender for the vendor's words", async () => {
    const [{ run, mail, mailWith, heard }, other] = [await sendInvoice(), await sendInvoice()];
    const question = await mailWith("May we pay");
    expect(question).toMatchObject({ subject: "Re: INV-1", inReplyTo: mail.messageId });
    const [yes, before] = [answerTo(question, "Yes"), books.tray().length];
    await office.send({ ...yes, headers: { "Auto-Submitted": "auto-replied" } });
    await office.send({ ...yes, from: { name: mail.from, address: "someone@else.test" } });
    await office.send({ ...yes, from: other.mail.from });
    await office.send({ from: mail.from, subject: "Re: INV-1", text: "Yes" });
    expect([await heard(), await other.heard()]).toEqual([[], []]);
    const tray = books.tray().slice(before);
    expect(tray.map(({ why }) => why)).toEqual([
      AWAY,
      ...["no vendor", "follows no mail", "follows no mail"].map((why) => expect.stringContaining(why)),
    ]);
    await posted(`Mail ${tray[1]!.number} is in the tray.`);

    await office.send(answerTo({ ...question, text: "Yes" }, ""));
    expect([await heard(), (await run.settled()).state]).toEqual([[expect.stringContaining("no words")], "ask"]);
  });

  it("takes a yes only in answer to the question, and once however often it comes", async () => {
    const { run, mailWith, heard } = await sendInvoice();
    await mailWith("May we pay");
    await office.send(answerTo(await mailWith("We have received"), "Yes, thanks"));
    expect((await run.settled()).state).toBe("ask");
    const yes = { ...answerTo(await mailWith("May we pay"), "Yes"), messageId: `<${randomUUID()}@test>` };
    await Promise.all([office.send(yes), office.send(yes)]);
    expect([await heard(), (await run.settled()).state]).toEqual([["Yes, thanks", "Yes"], "confirm"]);
  });

  it("starts one run for an invoice from a billing system, and hears what follows the vendor's own mail", async () => {
    const automatic = { headers: { "Auto-Submitted": "auto-generated" } };
    const { run, mail, mails, mailWith, heard } = await sendInvoice("billing", automatic);
    await mailWith("May we pay");
    await office.send({ ...mail, ...automatic });
    await office.send({ ...mail, messageId: undefined, text: "A reminder" });
    await office.send({ from: mail.from.toUpperCase(), inReplyTo: mail.messageId, text: "Do not pay" });
    expect([await heard(), (await run.settled()).state]).toEqual([["A reminder", "Do not pay"], "ask"]);
    expect(mails().filter(({ text }) => text?.includes("We have received"))).toHaveLength(1);

    await run.cancel();
    await run.result().catch(() => {});
    await office.send({ from: mail.from, inReplyTo: mail.messageId, text: "Too late" });
    expect(books.tray().at(-1)!.why).toBe("No run took it (ended).");
  });

  it.each([
    ["a program's answer", (first: string) => ({ inReplyTo: first, headers: { Precedence: "bulk" } })],
    ["a mail that follows none", () => ({})],
  ])("shows %s on the open card, with its subject", async (_name, more) => {
    const { run, mail, mailWith } = await sendInvoice();
    await office.send(answerTo(await mailWith("May we pay"), "Yes"));
    expect((await run.settled()).state).toBe("confirm");
    await office.send({ from: mail.from, subject: "Stop", text: "Do not pay", ...more(mail.messageId) });
    expect((await run.settled()).approvals).toMatchObject([{ unread: ["Stop\nDo not pay"] }]);
    await posted(`Mail ${books.tray().at(-1)!.number} is in the tray. It is from`);
  });

  it("reports a bounce to the run, which tells staff, and asks again at a retry", async () => {
    const { run, mails, mailWith, heard } = await sendInvoice();
    const { messageId = "" } = await mailWith("May we pay");
    await office.send(report("delayed", messageId));
    expect((await run.settled()).blocked).toBeUndefined();
    await office.send(report("failed", messageId));
    expect([(await run.settled()).blocked?.kind, await heard()]).toEqual(["delivery", []]);
    expect((await posted(`${run.id} is blocked`)).text).toContain("Mailbox closed");
    await run.retry();
    await until(() => mails().filter(({ text }) => text?.includes("May we pay")).length === 2);
  });

  it("tells staff when the vendor's address is refused, and refuses mail for anyone else", async () => {
    const { run, mail } = await sendInvoice("gone");
    expect((await posted(`${run.id} is blocked`)).text).toContain("No such user");
    await expect(office.send({ ...mail, to: "someone@else.test" })).rejects.toMatchObject({ responseCode: 550 });
  });

  it("leaves an answer with its run while no worker is up", async () => {
    const target = { address: inject("address"), namespace: inject("namespace"), taskQueue: `nobody-${randomUUID()}` };
    const client = await connect({ ...target, timeout: "2s" });
    onTestFinished(() => client.close());
    const [vendor, alerts] = [randomUUID(), [] as string[]];
    const pdf = { data: await invoicePdf(INVOICE), mediaType: "application/pdf" };
    const run = await client.start(payables, { input: { vendor, letter: "", pdf } });
    books.addVendor(vendor, `billing@${vendor}.test`);
    books.addMail({ id: `<${vendor}@test>`, run: run.id, vendor, seq: 0, isOurs: 0 });
    const mail = `From: billing@${vendor}.test\r\nIn-Reply-To: <${vendor}@test>\r\n\r\nDo not pay`;
    await takeMail({ client, books, alert: async (text) => alerts.push(text) }, Buffer.from(mail));
    expect(alerts).toEqual([expect.stringContaining("no worker was up")]);

    const connection = await NativeConnection.connect(target);
    const options = { ...target, connection, relayPort: office.mailboxes.port, model: scriptedModel };
    const shared = { client: office.client, books, slack: office.slack.options, state: createMemoryState() };
    await (
      await createPayablesWorker(shared, options)
    ).runUntil(async () => {
      for await (const event of run.events())
        if (event.type === "message") return expect(event.text).toBe("Do not pay");
      expect.unreachable("The run ended without the mail.");
    });
    await connection.close();
  });

  it("keeps an invoice that is too large for a run", async () => {
    const { mail } = await sendInvoice();
    const content = Buffer.concat([mail.attachments[0]!.content, Buffer.alloc(3_000_000)]);
    await office.send({ from: mail.from, attachments: [{ filename: "large.pdf", content }] });
    expect(books.tray().at(-1)!.why).toBe("No run took it (invalid).");
  });
});

it("runs by one command, and says what is a stand-in", async () => {
  const main = fileURLToPath(new URL("./main.ts", import.meta.url));
  const temporal = { TEMPORAL_ADDRESS: inject("address"), TEMPORAL_NAMESPACE: inject("namespace") };
  const env = { ...process.env, ...temporal, OPENAI_API_KEY: "", OPENAI_BASE_URL: "" };
  const { stdout } = await promisify(execFile)(process.execPath, ["--import", "tsx", main], { env });
  expect(stdout).toMatch(
    /SCRIPTED[^]*STAND-INS[^]*Someone else must decide[^]*We have paid \$1,200.00[^]*was replaced[^]*will not pay/,
  );
  expect(JSON.parse(stdout.split("Payments: ")[1]!)).toMatchObject([{ number: "INV-1", cents: 1200_00 }]);
});
