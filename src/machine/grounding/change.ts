// Finds, in the answer to a confirmation, a number or a date that the confirmation did not have.
import { readDates } from "./dates.js";
import { NUMBER_WORDS, Words } from "./words.js";

/** A longer answer is judged by this much of it. */
const MAX_READ = 2000;
/** "One" is a figure only where it counts something: "for one", "just one guest". */
const ONE = String.raw`(?<=\b(?:for|just|only|make (?:it|that)) )one(?! (?:more|thing|question))`;
const FIGURE = new RegExp(
  String.raw`\b\p{L}*\d(?:[\p{L}\d]|[.,:/-]\d)*(?![\d%])|\b(?:${ONE}|${NUMBER_WORDS.join("|")})\b`,
  "giu",
);
const MONTHS = "january february march april may june july august september october november december".split(" ");
/** Words that name no one day, but move it. */
const SHIFT = /\b(next|last|later|earlier|before|after)\b/i;

/** The words with which `answer` changes what was `asked`, if code can tell that it does. */
export function changeIn(answer: string, asked: string, at: number): string | undefined {
  const calendar = { at, timeZone: "UTC", past: false, withTime: false };
  const [said, question] = [answer.slice(0, MAX_READ), asked.slice(0, MAX_READ)];
  const daysAsked = readDates(question, calendar).flatMap((date) => ("value" in date ? date.value : []));
  let rest = said;
  for (const date of readDates(said, calendar)) {
    if (daysAsked.length === 0) break;
    const words = said.slice(date.start, date.end);
    if (!("value" in date)) {
      if (movesDay(words, daysAsked) && !new Words(question).find(words)) return words;
      continue;
    }
    if (!daysAsked.includes(date.value) && !new Words(question).find(words)) return words;
    // The day is the same, however it is spelt. A time beside it is still to be compared.
    if (!/\d(:\d|\s*[ap]\.?m\b)/i.test(words)) rest = rest.replace(words, "");
  }
  // A timestamp is one word, but its time of day may be repeated alone.
  const times = question.match(/(?<=T)\d\d:\d\d/g) ?? [];
  const figuresAsked = new Set([...figuresIn(question), ...times].map(keyOf));
  if (figuresAsked.size === 0) return undefined;
  if (new Words(question).find("one")) figuresAsked.add("1");
  return figuresIn(rest).find((figure) => !figuresAsked.has(keyOf(figure)));
}

/** "Next week" and "a day later" do. "In June" does, unless a day in June was asked about. */
function movesDay(words: string, daysAsked: string[]): boolean {
  const month = MONTHS.findIndex((name) => new Words(words).find(name));
  return month < 0 ? SHIFT.test(words) : !daysAsked.some((day) => new Date(day).getUTCMonth() === month);
}

function figuresIn(text: string): string[] {
  return text.match(FIGURE) ?? [];
}

/** "two", "2" and "2.00" are one figure. */
function keyOf(figure: string): string {
  const word = ["one", ...NUMBER_WORDS].indexOf(figure.toLowerCase());
  const number = word < 0 ? Number(figure.replaceAll(",", "")) : word + 1;
  return Number.isNaN(number) ? figure.toUpperCase() : String(number);
}
