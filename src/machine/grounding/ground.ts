// Decides whether one value comes from what the user said.
import type { SentenceName } from "../prompt/sentences.js";
import { overlaps, readDates, type Calendar, type DateReading } from "./dates.js";
import { Words, type Span } from "./words.js";

/** The date library reads this much text around a quote, and this much of the latest messages where there is none. */
const DATE_CONTEXT = 40;
const DATE_SEARCH = { messages: 5, characters: 2000 };

/** How a field is checked. */
export type Rule =
  | { sort: "text" }
  /** A number, an enum, a boolean or an object: a model works it out. */
  | { sort: "derived" }
  | ({ sort: "date" } & Omit<Calendar, "at">)
  /** Each value on offer, with the other names that it goes by. With no names, any of the user's words will do. */
  | { sort: "choice"; offers: { value: string | number; names?: readonly string[] }[] };

export interface Said {
  words: Words;
  at: number;
}

/** The value to keep with the user's words for it, or why there is none. `about` are the words at fault. */
export type Grounding = { value: unknown; words: string } | { problem: SentenceName; about?: string };

const NOT_SAID = { problem: "notSaid" } as const;

/** `said` is newest first. `cited` are the words that the model says the value rests on. */
export function ground(rule: Rule, value: unknown, cited: string | undefined, said: Said[]): Grounding {
  switch (rule.sort) {
    case "text":
      return groundText(value, said);
    case "derived":
      return groundDerived(value, cited, said);
    case "date":
      return groundDate(rule, String(value), cited, said);
    case "choice":
      return groundChoice(rule.offers, value, cited, said);
  }
}

/** Where the user wrote a text or a number. */
function locate(value: unknown, said: Said[]): (Said & { span: Span }) | undefined {
  if (typeof value !== "string" && typeof value !== "number") return undefined;
  for (const message of said) {
    const { words } = message;
    const span = typeof value === "string" ? words.find(value) : words.numerals().find((it) => it.value === value);
    if (span) return { ...message, span };
  }
  return undefined;
}

/** A value as the user spelt it. Each item of a list must be there. */
function asWritten(value: unknown, said: Said[]): string | undefined {
  const found = [value].flat().map((item) => locate(item, said));
  if (found.length === 0 || found.includes(undefined)) return undefined;
  return found.map((it) => it!.words.slice(it!.span)).join(", ");
}

function groundText(value: unknown, said: Said[]): Grounding {
  const words = asWritten(value, said);
  return words === undefined ? NOT_SAID : { value, words };
}

function groundDerived(value: unknown, cited: string | undefined, said: Said[]): Grounding {
  const words = asWritten(value, said) ?? asWritten(cited, said);
  if (words === undefined) return NOT_SAID;
  // An enum may hold numbers as text.
  const number = typeof value === "string" && /^\d+$/.test(value) ? Number(value) : value;
  const [numeral, another] = typeof number === "number" ? new Words(words).numerals() : [];
  const isOne = number === 1 && /\bone\b/i.test(words);
  // An amount may be kept in cents.
  if (numeral && !another && !isOne && numeral.value !== number && Math.round(numeral.value * 100) !== number)
    return { problem: "otherNumber", about: words };
  return { value, words };
}

function groundDate(calendar: Omit<Calendar, "at">, value: string, cited: string | undefined, said: Said[]): Grounding {
  const found = locate(value, said) ?? locate(cited, said);
  if (found) {
    const { words, span, at } = found;
    // The words around a quote count, or "tomorrow" could be lifted from "the day after tomorrow".
    const start = Math.max(0, span.start - DATE_CONTEXT);
    const around = words.slice({ start, end: Math.min(span.end, span.start + DATE_SEARCH.characters) + DATE_CONTEXT });
    const within = { start: span.start - start, end: span.end - start };
    const readings = readDates(around, { ...calendar, at }).filter((reading) => overlaps(reading, within));
    const [reading, another] = readings.toSorted((a, b) => Number("value" in b) - Number("value" in a));
    if (!reading) return { problem: "noDate", about: words.slice(span) };
    if (another && "value" in another) return { problem: "severalDays", about: words.slice(span) };
    // One end of "May 3 to May 9" stands on its own.
    const [alone] = "isRange" in reading ? readDates(words.slice(span), { ...calendar, at }) : [];
    return alone ? groundingOf(alone, words.slice(span)) : groundingOf(reading, around);
  }
  // The model has worked the date out and cited nothing. That stands if the library comes to the same.
  for (const { words, at } of said.slice(0, DATE_SEARCH.messages)) {
    const text = words.text.slice(0, DATE_SEARCH.characters);
    const same = readDates(text, { ...calendar, at }).find(
      (reading) => "value" in reading && Date.parse(reading.value) === Date.parse(value),
    );
    if (same) return groundingOf(same, text);
  }
  return NOT_SAID;
}

function groundingOf(reading: DateReading, text: string): Grounding {
  const words = text.slice(reading.start, reading.end);
  return "value" in reading ? { value: reading.value, words } : { problem: reading.problem, about: words };
}

function groundChoice(
  offers: Extract<Rule, { sort: "choice" }>["offers"],
  value: unknown,
  cited: string | undefined,
  said: Said[],
): Grounding {
  const meant = offers.find((offer) => offer.value === value);
  const named = asWritten(value, said);
  if (meant && named !== undefined) return { value, words: named };
  const words = named ?? asWritten(cited, said);
  if (meant && !meant.names) return words === undefined ? NOT_SAID : { value, words };

  const searched = words === undefined ? said : [{ words: new Words(words), at: 0 }];
  const matches = offers.flatMap((offer) => {
    const name = [offer.value, ...(offer.names ?? [])].map((it) => asWritten(it, searched)).find(Boolean);
    return name === undefined ? [] : { value: offer.value, words: words ?? name };
  });
  // Words that name one offer decide it. Where the model cited none, they can only bear it out.
  const [only] = words !== undefined && matches.length === 1 ? matches : [];
  const none = words === undefined ? NOT_SAID : ({ problem: "noOffer", about: words } as const);
  return only ?? matches.find((match) => match.value === value) ?? none;
}
