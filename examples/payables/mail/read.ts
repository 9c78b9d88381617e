// What a mail is, and what its sender says in it.
import { createHash } from "node:crypto";
import { compile } from "html-to-text";
import PostalMime, { type Attachment, type Email } from "postal-mime";
import { withoutQuotes } from "./quotes.js";
import { ADDRESS, NAME } from "./send.js";

const MESSAGE_ID = /<[!-;=?-~]{1,200}>/g;
/** For the programs that set no header to say so. */
const AWAY =
  /^(auto(matic)?[ -]?(reply|response)|out of (the )?office|automatische antwort|abwesenheit|réponse automatique|respuesta automática|risposta automatica|automatisch antwoord)/i;

const textOfHtml = compile({
  wordwrap: false,
  limits: { maxDepth: 200 },
  selectors: [
    { selector: "a", options: { ignoreHref: true } },
    { selector: "img", format: "skip" },
    // Outlook makes a paragraph of each line.
    { selector: "p", options: { leadingLineBreaks: 1, trailingLineBreaks: 1 } },
    { selector: "div.yahoo_quoted", format: "blockquote" },
  ],
});

export interface Mail {
  id: string;
  from: string;
  subject: string;
  /** The ids of the mails that it follows, the nearest first. */
  follows: string[];
  /** Without what it quotes. */
  words: string;
  pdfs: { data: Uint8Array; mediaType: string; name: string }[];
  /** `away`: an out-of-office answer, or a mail server's report. `program`: a billing or ticket system, say. */
  sender: "person" | "program" | "away";
  /** Why the mail that it follows will never arrive. */
  bounce?: string;
}

export async function readMail(raw: Buffer): Promise<Mail> {
  const mail = await PostalMime.parse(raw, { rfc822Attachments: true });
  const { attachments, subject = "", text = "", html = "" } = mail;
  const from = mail.from?.address ?? "";
  const bounce = bounceOf(mail);
  // A bounce may name the mail only in the copy that it returns.
  const copy = bounce && attachments.find(({ mimeType }) => /^(message|text)\/rfc822/.test(mimeType));
  const returned = copy ? (await PostalMime.parse(copy.content)).messageId : undefined;
  return {
    id: idsIn(mail.messageId)[0] ?? `<${createHash("sha256").update(raw).digest("hex")}@unnamed.invalid>`,
    from,
    subject: [...subject].slice(0, 200).join(""),
    follows: [...idsIn(returned), ...idsIn(mail.inReplyTo), ...idsIn(mail.references).reverse()].slice(0, 100),
    words: withoutQuotes(text.trim() ? text : textOfHtml(html), [NAME, ADDRESS, from, mail.from?.name ?? ""]),
    pdfs: attachments
      .filter(({ mimeType, filename }) => mimeType === "application/pdf" || /\.pdf$/i.test(filename ?? ""))
      .map((pdf) => ({ data: bytesOf(pdf), mediaType: "application/pdf", name: pdf.filename ?? "invoice.pdf" })),
    sender: senderOf(mail),
    bounce,
  };
}

function senderOf(mail: Email): Mail["sender"] {
  const [submitted = "no", precedence = ""] = ["auto-submitted", "precedence"].map((name) => headerOf(mail, name));
  const isAway =
    /^auto-replied/i.test(submitted) ||
    /^auto_reply/i.test(precedence) ||
    /^multipart\/report/i.test(headerOf(mail, "content-type") ?? "") ||
    ["x-autoreply", "x-autorespond"].some((name) => headerOf(mail, name) !== undefined) ||
    AWAY.test(mail.subject ?? "");
  if (isAway) return "away";
  return /^no\b/i.test(submitted) && !/^(bulk|junk)/i.test(precedence) ? "person" : "program";
}

/** A report that delivery is only delayed is no bounce. Exim may send no report, but a header. */
function bounceOf(mail: Email): string | undefined {
  const isReport = /^multipart\/report/i.test(headerOf(mail, "content-type") ?? "");
  const part = mail.attachments.find(({ mimeType }) => isReport && mimeType.endsWith("delivery-status"));
  const report = part ? bytesOf(part).toString() : "";
  if (!/^Action: *failed/im.test(report) && !headerOf(mail, "x-failed-recipients")) return undefined;
  return /^Diagnostic-Code: *(.{1,500})/im.exec(report)?.[1] ?? "The mail was returned.";
}

function headerOf({ headers }: Email, name: string): string | undefined {
  return headers.find(({ key }) => key === name)?.value;
}

function idsIn(header = ""): string[] {
  return header.match(MESSAGE_ID) ?? [];
}

function bytesOf({ content }: Attachment): Buffer {
  return typeof content === "string" ? Buffer.from(content) : Buffer.from(new Uint8Array(content));
}
