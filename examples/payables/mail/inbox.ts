// Takes each mail to its run, or to a person. If this throws, the sender's server is told to try again, so every step
// counts once however often it is taken.
import { createHash } from "node:crypto";
import { RefusedError, RunNotFoundError, UnavailableError, type Client } from "stateline/client";
import { payables } from "../agent.js";
import type { Books, KnownMail } from "../books.js";
import { readMail, type Mail } from "./read.js";

export interface Office {
  client: Client;
  books: Books;
  /** Tells staff. The text has nothing in it that a sender wrote. */
  alert(text: string): Promise<unknown>;
}

type Target = Pick<KnownMail, "run" | "vendor" | "seq">;

export const AWAY = "It is an automatic answer.";
const NO_WORDS = "(A mail came with no words outside its quotes. It is in the tray.)";

export function runIdOf(vendor: string, pdf: Uint8Array): string {
  return `invoice-${createHash("sha256").update(`${vendor}\n`).update(pdf).digest("hex").slice(0, 20)}`;
}

export async function takeMail(office: Office, raw: Buffer): Promise<void> {
  const mail = await readMail(raw).catch(() => undefined);
  const why = mail ? await place(office, mail) : "It could not be read.";
  if (why === undefined) return;
  const number = office.books.addToTray(mail?.id ?? "", why, raw);
  if (why !== AWAY) await office.alert(`Mail ${number} is in the tray. ${why}`);
}

/** Returns why the mail goes in the tray, if it does. */
async function place(office: Office, mail: Mail): Promise<string | undefined> {
  const { books, client } = office;
  const vendor = books.vendorAt(mail.from);
  // A vendor chooses the ids of their own mails, so those count for that vendor alone.
  const isKin = (known: KnownMail) => (mail.bounce ? known.isOurs : known.vendor === vendor);
  const earlier = mail.follows.map((id) => books.findMail(id).filter(isKin)).find((rows) => rows.length > 0) ?? [];

  if (mail.bounce) {
    const [ours] = earlier;
    if (!ours) return "It is the bounce of a mail that no run sent.";
    const payload = { seq: ours.seq, reason: mail.bounce };
    return refusalOf(client.get(payables, ours.run).send("$undelivered", payload, { id: ours.id }));
  }
  if (mail.sender === "away" && mail.pdfs.length === 0) return AWAY;
  if (vendor === undefined) return "Its sender is no vendor of ours.";
  if (earlier.length > 0 ? mail.sender !== "person" : mail.pdfs.length === 0) {
    const runs = earlier.length > 0 ? earlier.map(({ run }) => run) : await openRunsOf(office, vendor);
    for (const run of runs) await refusalOf(showOnCard(office, mail, { run, vendor, seq: 0 }));
    return `It is from ${vendor}, and ${earlier.length > 0 ? "a program sent it" : "follows no mail"}.`;
  }

  const problems: (string | undefined)[] = [];
  for (const known of earlier) problems.push(await refusalOf(say(office, mail, known)));
  for (const pdf of mail.pdfs) problems.push(await refusalOf(start(office, mail, vendor, pdf)));
  const isBare = earlier.length > 0 && mail.words === "";
  return problems.find(Boolean) ?? (isBare ? "It has no words outside its quotes." : undefined);
}

async function start(office: Office, mail: Mail, vendor: string, pdf: Mail["pdfs"][number]): Promise<void> {
  const run = runIdOf(vendor, pdf.data);
  const known = { id: mail.id, run, vendor, seq: 0, isOurs: 0 } as const;
  const memo = { vendor, address: mail.from, subject: mail.subject, firstMail: mail.id };
  try {
    await office.client.start(payables, { id: run, input: { vendor, pdf, letter: mail.words }, memo });
    office.books.addMail(known);
  } catch (error) {
    // The same PDF in another mail is a reminder, or perhaps "do not pay this".
    if (!(error instanceof RefusedError && error.code === "conflict")) throw error;
    await say(office, mail, known);
  }
}

async function openRunsOf({ books, client }: Office, vendor: string): Promise<string[]> {
  const [all, open] = [books.runsOf(vendor), [] as string[]];
  for await (const { id } of client.list({ agent: payables, open: true })) if (all.has(id)) open.push(id);
  return open;
}

/** A mail that is no person's answer may still say "do not pay". */
async function showOnCard(office: Office, mail: Mail, target: Target): Promise<void> {
  const { approvals } = await office.client.get(payables, target.run).status({ recorded: true });
  // A run that waits for the vendor would ask again, and two programs would mail each other for ever.
  if (approvals.some(({ askUser }) => askUser)) return;
  await say(office, { ...mail, words: `${mail.subject}\n${mail.words}`.trim() }, target);
}

/** `seq` is that of the mail which this one answers, so a "yes" to an earlier mail is no yes to a later question. */
async function say({ client, books, alert }: Office, mail: Mail, { run, vendor, seq }: Target): Promise<void> {
  if (books.findMail(mail.id).some((known) => known.run === run)) return;
  // Words within an unmarked quote cannot be found. They answer nothing, but approvers must know that a mail has come.
  const [text, seen] = mail.words ? [mail.words, seq] : [NO_WORDS, 0];
  const options = { id: mail.id, by: { id: mail.from }, seen };
  try {
    await client.get(payables, run).say(text, options);
  } catch (error) {
    if (!(error instanceof UnavailableError)) throw error;
    // The sender's server might not try again for minutes. Left with Temporal, "do not pay" comes before any later vote.
    await client.get(payables, run).say(text, { ...options, wait: false });
    await alert(`A mail for ${run} came while no worker was up. It waits in that run's history.`);
  }
  books.addMail({ id: mail.id, run, vendor, seq, isOurs: 0 });
}

/** Any other failure may pass, and is thrown. */
async function refusalOf(sending: Promise<void>): Promise<string | undefined> {
  try {
    await sending;
    return undefined;
  } catch (error) {
    if (error instanceof RefusedError || error instanceof RunNotFoundError) return `No run took it (${error.code}).`;
    throw error;
  }
}
