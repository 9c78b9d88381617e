// Works out the dates in a user's English. Words that could mean more than one day give a problem, never a guess.
import type { ParsedResult } from "chrono-node";
import { casual, GB } from "chrono-node/en";
import type { SentenceName } from "../prompt/sentences.js";
import type { Span } from "./words.js";

const DAY_MS = 86_400_000;
/** "The 16th", which the library reads only beside the name of a month. */
const DAY_OF_MONTH = /\b(\d{1,2})(?:st|nd|rd|th)\b(?: of (this|next|last) month)?/gi;
/** The library would count these from today, or leave them out. */
const RELATIVE = /\b(later|earlier|after|before|following|previous|same)\b/i;
const ANCHORED = /^(the )?day (after tomorrow|before yesterday)\b/i;
const SAME_DAY = /^(later|earlier) (today|tonight|tomorrow)\b/i;
/** What stands before "tomorrow" in "day after tomorrow", which the library reads only with its "the". */
const DAY_AFTER = /(^|[,.] |\b(on|to|for|is|till|until|from|by|about) )day after $/i;
/** The library reads "for four days" as a date, which says nothing of a day of the month beside it. */
const LENGTH_OF_STAY = /^for .*\b(day|week)s?$/i;
const VAGUE = /^(on |for )?(the )?(now|(this|next|last) week(end)?|weekend)$/i;
const FRACTION_OF_HOUR = /\b(half|quarter|past)\b/i;
/** How far from a date the words that change its meaning may stand. */
const REACH = 16;

export interface Calendar {
  /** When the words were said. */
  at: number;
  timeZone: string;
  /** "Monday" is the last one, not the next. */
  past: boolean;
  withTime: boolean;
}

type Meaning = { value: string } | { problem: SentenceName; isRange?: true };
export type DateReading = Span & Meaning;

/** Every date that the text mentions. */
export function readDates(text: string, calendar: Calendar): DateReading[] {
  const results = parse(casual, text, calendar);
  const named = results.filter(({ start, end }) => start.isCertain("day") || end?.isCertain("day"));
  const ordinals = [...text.matchAll(DAY_OF_MONTH)]
    .filter(({ index }) => !named.some((result) => result.index <= index && index < spanOf(result).end))
    .map((match) => readDayOfMonth(match, results, calendar));
  const others = results
    .filter((result) => !ordinals.some((ordinal) => overlaps(ordinal, spanOf(result))))
    .map((result) => ({ ...spanOf(result), ...readResult(result, text, calendar) }));
  return [...ordinals, ...others];
}

export function overlaps(a: Span, b: Span): boolean {
  return a.start < b.end && b.start < a.end;
}

function parse(reader: typeof casual, text: string, { at, timeZone, past }: Calendar): ParsedResult[] {
  return reader.parse(text, { instant: new Date(at), timezone: offsetOf(timeZone, at) }, { forwardDate: !past });
}

function spanOf({ index, text }: ParsedResult): Span {
  return { start: index, end: index + text.length };
}

function readResult(result: ParsedResult, text: string, calendar: Calendar): Meaning {
  const { start, index } = result;
  const before = text.slice(Math.max(0, index - REACH), index);
  const after = text.slice(spanOf(result).end, spanOf(result).end + REACH);
  const near = `${/\w+ $/.exec(before)?.[0] ?? ""}${result.text}${/^ after next|^ before last/i.exec(after)?.[0] ?? ""}`;
  if (result.end) return { problem: "severalDays", isRange: true };
  if (
    !(start.isCertain("day") || start.isCertain("weekday")) ||
    VAGUE.test(result.text) ||
    LENGTH_OF_STAY.test(result.text)
  )
    return { problem: "noOneDay" };
  const isDayAfter = DAY_AFTER.test(before) && /^tomorrow\b/i.test(result.text);
  const isAnchored = isDayAfter || ANCHORED.test(result.text) || SAME_DAY.test(near);
  if (RELATIVE.test(near) && !isAnchored) return { problem: "relativeDay" };
  const [dayFirst] = parse(GB, result.text, calendar);
  if (dayFirst && dayFirst.start.get("month") !== start.get("month")) return { problem: "dayOrMonthFirst" };

  const written = Date.UTC(start.get("year")!, start.get("month")! - 1, start.get("day")!);
  const day = isDayAfter ? written + DAY_MS : calendar.past ? latestOf(written, result, todayOf(calendar)) : written;
  if (!calendar.withTime) return { value: isoDate(day) };
  if (!start.isCertain("hour") || FRACTION_OF_HOUR.test(before)) return { problem: "noTime" };
  const instant = start.date().getTime() + day - written;
  // The library knows only today's offset, and summer time may begin or end in between.
  const { at, timeZone } = calendar;
  const shift = start.isCertain("timezoneOffset") ? 0 : offsetOf(timeZone, at) - offsetOf(timeZone, instant);
  return { value: new Date(instant + shift * 60_000).toISOString() };
}

/** The library takes the nearest "Monday" or "May 3", which may be yet to come. */
function latestOf(day: number, { start, text }: ParsedResult, today: number): number {
  if (day <= today || start.isCertain("year") || /\bnext\b/i.test(text)) return day;
  return start.isCertain("day") ? new Date(day).setUTCFullYear(new Date(day).getUTCFullYear() - 1) : day - 7 * DAY_MS;
}

function readDayOfMonth(match: RegExpExecArray, results: ParsedResult[], calendar: Calendar): DateReading {
  const span = { start: match.index, end: match.index + match[0].length };
  const [wanted, today] = [Number(match[1]), new Date(todayOf(calendar))];
  const ahead = wanted - today.getUTCDate();
  const nearest = calendar.past ? -Number(ahead > 0) : Number(ahead < 0);
  const months = { last: -1, this: 0, next: 1 }[match[2]?.toLowerCase() ?? ""] ?? nearest;
  const day = new Date(Date.UTC(today.getUTCFullYear(), today.getUTCMonth() + months, wanted));

  // "Monday the 4th" is one date, and its parts must agree.
  const nearby = { start: span.start - 7, end: span.end + 7 };
  const neighbours = results.filter((result) => overlaps(spanOf(result), nearby) && !LENGTH_OF_STAY.test(result.text));
  const whole = neighbours.map(spanOf).reduce(cover, span);
  const disagrees = neighbours.some(({ start }) =>
    start.isCertain("weekday")
      ? start.get("weekday") !== day.getUTCDay()
      : start.isCertain("month") && start.get("month") !== day.getUTCMonth() + 1,
  );
  if (day.getUTCDate() !== wanted || disagrees) return { ...whole, problem: "noMonth" };
  if (calendar.withTime) return { ...whole, problem: "noMonthOrTime" };
  return { ...whole, value: isoDate(day.getTime()) };
}

function cover(a: Span, b: Span): Span {
  return { start: Math.min(a.start, b.start), end: Math.max(a.end, b.end) };
}

/** The user's date at that moment, as midnight UTC. */
function todayOf({ at, timeZone }: Calendar): number {
  return Math.floor((at + offsetOf(timeZone, at) * 60_000) / DAY_MS) * DAY_MS;
}

function isoDate(day: number): string {
  return new Date(day).toISOString().slice(0, 10);
}

/** Minutes ahead of UTC. It throws for a zone that does not exist. */
function offsetOf(timeZone: string, at: number): number {
  if (timeZone === "UTC") return 0;
  const text = new Intl.DateTimeFormat("en", { timeZone, timeZoneName: "longOffset" }).format(at);
  const [, sign, hours, minutes] = /GMT([+-])(\d+):(\d+)/.exec(text) ?? [];
  return sign ? Number(`${sign}1`) * (Number(hours) * 60 + Number(minutes)) : 0;
}
