// Finds, in the answer to a confirmation, a number or a date that the confirmation did not have.
import { readDates } from "./dates.js";
import { Words } from "./words.js";

/** A longer answer is judged by this much of it. */
const MAX_READ = 2000;
/** Not "one", which mostly means "that one". */
const NUMBERS = "two three four five six seven eight nine ten eleven twelve".split(" ");
const FIGURE = new RegExp(String.raw`\b\p{L}*\d(?:[\p{L}\d]|[.,:/-]\d)*(?![\d%])|\b(?:${NUMBERS.join("|")})\b`, "giu");

/** The words with which `answer` changes what was `asked`, if code can tell that it does. */
export function changeIn(answer: string, asked: string, at: number): string | undefined {
  const calendar = { at, timeZone: "UTC", past: false, withTime: false };
  const [said, question] = [answer.slice(0, MAX_READ), asked.slice(0, MAX_READ)];
  const daysAsked = readDates(question, calendar).flatMap((date) => ("value" in date ? date.value : []));
  let rest = said;
  for (const date of readDates(said, calendar)) {
    if (!("value" in date) || daysAsked.length === 0) continue;
    const words = said.slice(date.start, date.end);
    if (!daysAsked.includes(date.value) && !new Words(question).find(words)) return words;
    // The day is the same, however it is spelt. A time beside it is still to be compared.
    if (!/\d(:\d|\s*[ap]\.?m\b)/i.test(words)) rest = rest.replace(words, "");
  }
  // A timestamp is one word, but its time of day may be repeated alone.
  const times = question.match(/(?<=T)\d\d:\d\d/g) ?? [];
  const figuresAsked = new Set([...figuresIn(question), ...times].map(keyOf));
  return figuresAsked.size === 0 ? undefined : figuresIn(rest).find((figure) => !figuresAsked.has(keyOf(figure)));
}

function figuresIn(text: string): string[] {
  return text.match(FIGURE) ?? [];
}

/** "two", "2" and "2.00" are one figure. */
function keyOf(figure: string): string {
  const word = NUMBERS.indexOf(figure.toLowerCase());
  const number = word < 0 ? Number(figure.replaceAll(",", "")) : word + 2;
  return Number.isNaN(number) ? figure.toUpperCase() : String(number);
}
