// Mail as mail programs write it. The samples are written for this test, after the forms that those programs use.
import { createTransport, type SendMailOptions } from "nodemailer";
import { describe, expect, it } from "vitest";
import { readMail } from "./read.js";

const US = "Accounts Payable <payables@firm.test>";
const OLD = "Invoice INV-1 is for $1,250.00.\nMay we pay $1,200.00?";
const QUOTE = OLD.replace(/^/gm, "> ");
const WORDS = "Nein, 50 € sind für die Fracht.\n\nGrüße";

async function composed(mail: SendMailOptions) {
  const composer = createTransport({ streamTransport: true, buffer: true, newline: "windows" });
  const { message } = await composer.sendMail({ from: "billing@paper.test", ...mail });
  return readMail(Buffer.from(await new Response(message).arrayBuffer()));
}

/** Lines as they go over the wire. */
const raw = (text: string) => readMail(Buffer.from(text.replaceAll("\n", "\r\n"), "latin1"));

const INTRODUCTIONS = {
  Gmail: `On Sat, Jan 2, 2027 at 10:00 AM ${US} wrote:`,
  "Gmail, wrapped in the address": "On Sat, Jan 2, 2027 at 10:00 AM Accounts Payable <\npayables@firm.test> wrote:",
  "Gmail, wrapped before the verb": `On Sat, Jan 2, 2027 at 10:00 AM ${US}\nwrote:`,
  "Gmail, wrapped in the name":
    "On Saturday, January 2, 2027 at 10:00 AM Accounts\nPayable <payables@firm.test> wrote:",
  "Thunderbird, German": "Am 02.01.27 um 10:00 schrieb Accounts Payable:",
  French: `Le sam. 2 janv. 2027 à 10:00, ${US} a écrit :`,
  Spanish: `El sáb, 2 ene 2027 a las 10:00, Accounts Payable (<payables@firm.test>) escribió:`,
  Dutch: `Op za 2 jan 2027 om 10:00 schreef ${US}:`,
  Finnish: `la 2.1.2027 klo 10.00 ${US} kirjoitti:`,
  Russian: `сб, 2 янв. 2027 г. в 10:00, ${US}:`,
  Japanese: `2027年1月2日(土) 10:00 ${US}:`,
  Chinese: `${US} 于2027年1月2日周六 10:00写道：`,
  "Gmail, of the sender's own mail": "On Sat, Jan 2, 2027 at 10:00 AM Billing <billing@paper.test> wrote:",
  Gnus: `${US} writes:`,
};

describe.each(Object.entries(INTRODUCTIONS))("a quote that begins as in %s", (_name, introduction) => {
  it.each([
    ["above it", `${WORDS}\n\n${introduction}\n\n${QUOTE}\n`],
    ["right above it", `${WORDS}\n${introduction}\n${QUOTE}\n`],
    ["below it", `${introduction}\n${QUOTE}\n\n${WORDS}\n`],
  ])("leaves the words %s", async (_where, text) => {
    expect((await composed({ text, textEncoding: "quoted-printable" })).words).toBe(WORDS);
  });
});

it.each([
  [
    "English",
    `________________________________\nFrom: ${US}\nSent: Saturday, January 2, 2027 10:00 AM\nTo: Billing\nSubject: Re: INV-1`,
  ],
  [
    "its old form",
    `-----Original Message-----\nFrom: Accounts Payable [mailto:payables@firm.test]\nSent: 02 January 2027 10:00\nTo: Billing`,
  ],
  [
    "German, with no address",
    "Von: Accounts Payable\nGesendet: Samstag, 2. Januar 2027 10:00\nAn: Billing\nBetreff: Re: INV-1",
  ],
  ["French", `De\u00a0: ${US}\nEnvoyé\u00a0: samedi 2 janvier 2027 10:00\nÀ\u00a0: Billing\nObjet\u00a0: Re: INV-1`],
  ["Japanese", `差出人: ${US}\n送信日時: 2027年1月2日 10:00\n宛先: Billing\n件名: Re: INV-1`],
  ["one line", `On Jan 2, 2027 10:00, ${US} wrote:`],
])("drops a quote with no marks, as Outlook's in %s", async (_name, headers) => {
  expect((await composed({ text: `${WORDS}\n\n${headers}\n\n${OLD}\n`, textEncoding: "base64" })).words).toBe(WORDS);
});

const ESCAPED = "Accounts Payable &lt;<a href='mailto:payables@firm.test'>payables@firm.test</a>&gt;";
it.each([
  [
    "Gmail",
    `<div dir="ltr">No &amp; thanks</div><br><div class="gmail_quote"><div class="gmail_attr">On Sat, Jan 2, 2027 at 10:00&#8239;AM ${ESCAPED} wrote:<br></div><blockquote class="gmail_quote">${OLD}</blockquote></div>`,
  ],
  [
    "Apple Mail, below the quote",
    `<blockquote type="cite">On 2 Jan 2027, at 10:00, ${ESCAPED} wrote:<br><br>${OLD}</blockquote><div>No &amp; thanks</div>`,
  ],
  [
    "Outlook",
    `<html><head><style>p {margin:0}</style></head><body><p class=MsoNormal>No &amp; thanks<o:p></o:p></p><img src="cid:logo"><hr><div id="divRplyFwdMsg"><b>From:</b> ${ESCAPED}<br><b>Sent:</b> Saturday, January 2, 2027 10:00 AM<br><b>To:</b> Billing<br><b>Subject:</b> Re: INV-1</div><div>${OLD}</div></body></html>`,
  ],
  [
    "Yahoo",
    `<div>No &amp; thanks</div><div class="yahoo_quoted"><div>On Saturday, Accounts Payable wrote:</div><div>${OLD}</div></div>`,
  ],
])("reads a mail that has only HTML, as from %s", async (_name, html) => {
  expect((await composed({ html })).words).toBe("No & thanks");
});

it.each([
  [
    "between quotes",
    "> Invoice INV-1 is for $1,250.00.\nThat is right.\n> May we pay $1,200.00?\nNo.",
    "That is right.\nNo.",
  ],
  [
    "after a signature",
    "Yes.\n\nBest regards,\n-- \nBilling\nPS: do not pay yet",
    "Yes.\n\nBest regards,\n--\nBilling\nPS: do not pay yet",
  ],
  ["that lead to a quote", `Do not pay 12.50 of this:\n${QUOTE}`, "Do not pay 12.50 of this:"],
  [
    "that name our address",
    `I told payables@firm.test this already:\n${QUOTE}`,
    "I told payables@firm.test this already:",
  ],
  [
    "that look like headers",
    "Bank: First\nIBAN: DE02\nBIC: FIRST\nNote: do not pay",
    "Bank: First\nIBAN: DE02\nBIC: FIRST\nNote: do not pay",
  ],
  [
    "that list a date",
    "Invoice: INV-1\nSent: 2027-01-02 10:00\nSum: 1250\nNote: do not pay",
    "Invoice: INV-1\nSent: 2027-01-02 10:00\nSum: 1250\nNote: do not pay",
  ],
])("keeps the sender's words %s", async (_name, text, words) => {
  expect((await composed({ text })).words).toBe(words);
});

it("reads an old character set, soft line breaks, flowed text and folded headers", async () => {
  const mail = await raw(`From: =?iso-8859-1?Q?M=FChle?= <Billing@Paper.test>
Subject: =?iso-8859-1?Q?Re:_Gr=FC=DFe?=
In-Reply-To: <c@firm.test> (Accounts Payable's message)
References: <a@paper.test>
\t<b@firm.test>
Content-Type: text/plain; charset=iso-8859-1; format=flowed
Content-Transfer-Encoding: quoted-printable

Bitte nicht =FCberwei=
sen, die Rechnung=20
ist falsch.

> May we=20
> pay?
`);
  expect(mail).toMatchObject({
    from: "Billing@Paper.test",
    subject: "Re: Grüße",
    follows: ["<c@firm.test>", "<b@firm.test>", "<a@paper.test>"],
    words: "Bitte nicht überweisen, die Rechnung ist falsch.",
    id: expect.stringMatching(/^<\w{64}@/),
    sender: "person",
  });
});

it.each([
  ["away", { headers: { "Auto-Submitted": "auto-replied" } }],
  ["program", { headers: { "Auto-Submitted": "auto-generated" } }],
  ["program", { headers: { Precedence: "bulk" } }],
  ["away", { headers: { "X-Autoreply": "yes" } }],
  ["away", { headers: { Precedence: "auto_reply" } }],
  ["away", { subject: "Réponse automatique : INV-1" }],
  ["away", { subject: "Out of Office: INV-1" }],
  ["person", { subject: "Re: Automatic reply: INV-1", headers: { "Auto-Submitted": "no" } }],
])("gives the sender %s for %j", async (sender, mail) => {
  expect(await composed({ text: "Yes", ...mail })).toMatchObject({ sender });
});

it("finds a PDF by its type or its name, and takes no logo for one", async () => {
  const attachments = [
    { filename: "logo.png", content: "1" },
    { filename: "Rechnung März.PDF", content: "2", contentType: "application/octet-stream" },
    { filename: false, content: "3", contentType: "application/pdf" },
  ] as const;
  const { pdfs } = await composed({ attachments: [...attachments] });
  expect(pdfs.map(({ name, data }) => `${name} ${Buffer.from(data)}`)).toEqual([
    "Rechnung März.PDF 2",
    "invoice.pdf 3",
  ]);
});

it("reads a long mail of lines that all might begin a quote", async () => {
  const text = `${"On 2 Jan 2027 at 10:00 someone wrote:\n".repeat(50_000)}${" ".repeat(200_000)}Do not pay`;
  expect((await composed({ text })).words).toContain("Do not pay");
});
