// Finds the days and times in a user's words. chrono parses them. Which year or week is meant is worked out here, in the
// user's zone, and so is whether the words leave that open.
import type { Chrono, ParsedComponents, ParsedResult } from "chrono-node";
import type { Region } from "../definition/region.js";
import { hasAny, idiomsIn } from "./context.js";
import { LANGUAGES, librariesOf, otherLanguages, perLanguage } from "./languages.js";
import type { Reading } from "./reading.js";
import { dayPartsOf, dayWordsOf } from "./vocabulary.js";
import { keysOf, overlaps, Words, type Span, type Word } from "./words.js";
import { addDays, clockAt, DAY_MS, dayOf, MINUTE_MS, todaysAt, type Day } from "./zones.js";

/** "16th" and "1er". chrono reads a day of the month only beside the name of a month. */
const ORDINAL = /^(\d{1,2})\p{L}{1,2}$/u;
/** Digits that have the day or the month first. */
const TWO_WAYS = /(?<![\d./-])(\d{1,2})[./-](\d{1,2})(?!\d)/;
/** chrono takes "12.50" for a time of day. */
const DECIMAL = /^\d+[.,]\d+$/;
/** "14.3.", which chrono reads only as "14/3". */
const DOTTED_DAY = /(?<![\d.])(\d\d?)\.(\d\d?)(?=\.(?!\d))/g;

export interface Calendar extends Region {
  /** When the words were said. */
  at: number;
  /** "Monday" is the last one, not the next. */
  past?: boolean;
}

/** Its `values` are days. It has none where the words name only a month, a week or a time of day. */
export interface Mention extends Reading<Day> {
  /**
   * - `date`: one day by itself, such as "May 3" or "tomorrow".
   * - `part`: a weekday or a day of the month, of which the words beside it may say more.
   * - `length`: days that may not be counted from today, as in "for three days".
   * - `period`: a week or a month, with its `month` if it is named.
   * - `time`: only a time of day.
   */
  kind: "date" | "part" | "length" | "period" | "time";
  month?: number;
  /** Of "the 4th", and of "next month", which name one day together. */
  dayOfMonth?: number;
  calendarMonth?: [year: number, month: number];
  /** The times of day that it may mean, in milliseconds from midnight. */
  times: number[];
  /** The hours of a part of the day, such as "in the evening". */
  hours?: number[];
  /** Minutes ahead of UTC, where the words fix that. */
  offset?: number;
}

/** Without the steps that take the "art" of "10am art class" for a zone, and that join two dates into one range. */
const parserOf = perLanguage((language): Chrono => {
  // In a language that chrono does not have here, it still reads digits.
  const parser = (librariesOf(language) ?? LANGUAGES.en!).dates.clone();
  parser.refiners = parser.refiners.filter(({ constructor }) => !/TimezoneAbbr|DateRange/.test(constructor.name));
  return parser;
});

/** The languages beside the run's that have a word for a day in the span. Each takes a while when it is first used. */
export function foreignLanguagesIn(words: Words, span: Span, language: string): string[] {
  const own = words.within(span);
  return otherLanguages(language).filter((other) => hasAny(own, dayWordsOf(other).telltales));
}

/** What a span of the text mentions, in one language. */
export function readDates(words: Words, span: Span, calendar: Calendar, language: string): Mention[] {
  const readings = todaysAt(calendar.at, calendar.timeZone).map((today) =>
    new DateReader(words, calendar, language, today).read(span),
  );
  if (calendar.timeZone !== undefined) return readings[0]!;
  // With no zone, today is not known. So only words that name their month, and mean one day anywhere, are sure.
  return readings[0]!.map((mention) => {
    const all = readings.map((others) => others.find(({ start }) => start === mention.start)?.values ?? []);
    const isFixed = mention.month !== undefined && all.every(([first]) => first === mention.values[0]);
    const isSure = mention.isSure && (isFixed || mention.offset !== undefined);
    return { ...mention, values: [...new Set(all.flat())], isSure };
  });
}

/** A bare number as a day of the month, for where that is known to be a date. */
export function readDayOfMonth(word: Word, calendar: Calendar): Mention | undefined {
  const days = todaysAt(calendar.at, calendar.timeZone).flatMap((it) => daysOfMonth(Number(word.key), it, calendar));
  const isSure = calendar.timeZone !== undefined;
  return days.length > 0
    ? { start: word.start, end: word.end, kind: "part", values: days, isSure, times: [] }
    : undefined;
}

/** The next such day from today, and the last; or with `past` the other way round. */
function nearest(days: Day[], today: Day, { past }: Calendar): Day[] {
  const both = [days.find((day) => day >= today), days.findLast((day) => day <= today)];
  return [...new Set(past ? both.reverse() : both)].filter((day) => day !== undefined);
}

/** The day, if that month has it. `month` counts from 1, and may lie outside the year. */
export function dayIn(year: number, month: number, day: number): Day[] {
  const date = new Date(Date.UTC(year, month - 1, day));
  return date.getUTCDate() === day ? [dayOf(date.getTime())] : [];
}

function partsOf(day: Day): [year: number, month: number, day: number] {
  return day.split("-").map(Number) as [number, number, number];
}

function daysOfMonth(wanted: number, today: Day, calendar: Calendar): Day[] {
  const [year, month] = partsOf(today);
  const days = [-2, -1, 0, 1, 2].flatMap((ahead) => dayIn(year, month + ahead, wanted));
  return nearest(days, today, calendar);
}

function clockOf(parts: ParsedComponents): number {
  const [year, month, day, ...time] = (["year", "month", "day", "hour", "minute", "second"] as const).map(
    (part) => parts.get(part) ?? 0,
  );
  return Date.UTC(year!, month! - 1, day, ...time);
}

class DateReader {
  constructor(
    private readonly words: Words,
    private readonly calendar: Calendar,
    private readonly language: string,
    private readonly today: Day,
  ) {}

  read(span: Span): Mention[] {
    // A dot after the last word may belong to a date.
    const written = this.words.slice({ start: span.start, end: span.end + 1 });
    const text = dayWordsOf(this.language).hasDottedDays ? written.replace(DOTTED_DAY, "$1/$2") : written;
    const parsed = this.parse(text, this.today).flatMap((result) => this.mentionOf(result, span.start) ?? []);
    // chrono finds only "mañana" in "pasado mañana". Of two mentions in one place, the longer counts.
    const mentions: Mention[] = [];
    const candidates = [...parsed, ...this.phrases(span), ...this.dayParts(span), ...this.ordinals(span)];
    for (const mention of candidates.toSorted((a, b) => a.start - b.start || b.end - a.end))
      if (!mentions[0] || !overlaps(mentions.at(-1)!, mention)) mentions.push(mention);
    return mentions;
  }

  /**
   * chrono counts in the zone of the computer. So it is told that it is noon there on the user's date, which every zone
   * has, and only the fields of its results are read.
   */
  private parse(text: string, today: Day, hour = 12): ParsedResult[] {
    const [year, month, day] = partsOf(today);
    return parserOf(this.language).parse(text, new Date(year, month - 1, day, hour));
  }

  private phrases(span: Span): Mention[] {
    return dayWordsOf(this.language).phrases.flatMap(({ text, days }) => {
      const day = { kind: "date", isSure: true } as const;
      const values = [addDays(this.today, days)];
      // A search ignores spacing, but the "to day" of "move it to day two" is not today.
      const places = this.words
        .findWithin(span, text)
        .filter((it) => this.words.within(it).length <= keysOf(text).length);
      return places.map((place) => ({ ...place, ...day, values, times: [] }));
    });
  }

  /** An idiom counts as one with no hours. That keeps "la mañana" from being read as tomorrow. */
  private dayParts(span: Span): Mention[] {
    const parts = [...dayPartsOf(this.language)].flatMap(([text, hours]) =>
      this.words.findWithin(span, text).map((place) => ({ ...place, hours })),
    );
    return [...parts, ...idiomsIn(this.words, span, this.language)].map((it): Mention => ({
      ...it,
      kind: "time",
      values: [],
      isSure: false,
      times: [],
    }));
  }

  private ordinals(span: Span): Mention[] {
    return this.words.within(span).flatMap(({ key, start, end }): Mention | [] => {
      const values = ORDINAL.test(key) ? daysOfMonth(parseInt(key), this.today, this.calendar) : [];
      const dayOfMonth = parseInt(key);
      return values.length > 0 ? { start, end, kind: "part", values, isSure: true, times: [], dayOfMonth } : [];
    });
  }

  private mentionOf(result: ParsedResult, shift: number): Mention | undefined {
    const { start: parts, end: rangeEnd, text } = result;
    const matched = { start: shift + result.index, end: shift + result.index + text.length };
    const own = this.words.within(matched);
    const span = { start: own[0]?.start ?? -1, end: own.at(-1)?.end ?? Infinity };
    if (span.start < matched.start || span.end > matched.end || DECIMAL.test(text)) return undefined;

    const moment = parts.isCertain("timezoneOffset") ? this.momentOf(result, own) : undefined;
    if (moment) return moment === "now" ? undefined : { ...span, ...moment };
    const days = this.daysOf(result, own);
    const times = this.timesOf(parts, text);
    if (!days || (days.kind === "time" && times.length === 0)) return undefined;
    if (!rangeEnd) return { ...span, ...days, times };
    // "May 10-19" and "from 7 to 9pm" mean either end.
    const last = this.daysOf({ ...result, start: rangeEnd }, own)?.values ?? [];
    const isSure = days.isSure && last[0] === days.values[0];
    return {
      ...span,
      ...days,
      values: [...days.values, ...last],
      isSure,
      times: [...times, ...this.timesOf(rangeEnd, text)],
    };
  }

  /** "In two hours", or a time with its offset. Neither depends on the user's zone, but the date of the first does. */
  private momentOf({ text, start: parts }: ParsedResult, own: Word[]): Omit<Mention, keyof Span> | "now" | undefined {
    const { at, timeZone = "UTC" } = this.calendar;
    // No zone puts its clocks forward in the days after this one.
    const [early, late] = [12, 13].map((hour) => this.parse(text, "2001-01-10", hour)[0]?.start);
    if (!early || !late || clockOf(early) === clockOf(late)) {
      if (!parts.isCertain("year") || !parts.isCertain("hour") || !/\d{4}/.test(text)) return undefined;
      const [clock, offset] = [clockOf(parts), parts.get("timezoneOffset")!];
      return { kind: "date", values: [dayOf(clock)], isSure: true, times: [clock % DAY_MS], offset };
    }
    const ahead = clockOf(early) - Date.UTC(2001, 0, 10, 12);
    if (ahead === 0) return "now";
    const moment = Math.floor((at + ahead) / MINUTE_MS) * MINUTE_MS;
    const clock = clockAt(moment, timeZone);
    const isSure = hasAny(own, dayWordsOf(this.language).fromToday) && this.calendar.timeZone !== undefined;
    const kind = isSure ? "date" : "length";
    return { kind, values: [dayOf(clock)], isSure, times: [clock % DAY_MS], offset: (clock - moment) / MINUTE_MS };
  }

  private daysOf(result: ParsedResult, own: Word[]): Omit<Mention, keyof Span | "times"> | undefined {
    const { start: parts, text } = result;
    const { units, fromToday, directions, phrases, weekdays, months } = dayWordsOf(this.language);
    const hasUnit = hasAny(own, units);
    if (!parts.isCertain("day")) {
      // An abbreviated weekday is too often another word: "sun", "so", "mar".
      if (parts.isCertain("weekday")) return hasAny(own, weekdays) ? this.weekdayOf(result, own) : undefined;
      if (!parts.isCertain("month") && !hasUnit) return { kind: "time", values: [], isSure: false };
      const month = hasAny(own, months) ? parts.get("month")! : undefined;
      if (!hasUnit && !month) return undefined;
      const isMonth = parts.isCertain("month") && parts.isCertain("year") && this.calendar.timeZone !== undefined;
      const calendarMonth: Mention["calendarMonth"] = isMonth ? [parts.get("year")!, parts.get("month")!] : undefined;
      return { kind: "period", values: [], isSure: false, month, calendarMonth };
    }
    const day = dayOf(clockOf(parts));
    const [later] = this.parse(text, addDays(this.today, 1));
    const movesWithToday = later?.start.get("day") !== parts.get("day");
    if (!movesWithToday) return this.dateOf(result);
    if (!hasUnit) return { kind: "date", values: [day], isSure: true };
    // chrono gives "next week" a day, and reads "for three days" and "a day later" as counted from today.
    if (hasAny(own, directions) && !hasAny(own, weekdays)) return { kind: "period", values: [], isSure: false };
    const part = new Words(text);
    const isSure = hasAny(own, fromToday) || phrases.some((it) => part.find(it.text).length > 0);
    return { kind: isSure ? "date" : "length", values: [day], isSure };
  }

  /** A day of a month, with or without its year. */
  private dateOf({ start: parts, text }: ParsedResult): Pick<Mention, "kind" | "values" | "isSure" | "month"> {
    const { locale } = this.calendar;
    const [thisYear] = partsOf(this.today);
    const daysOf = (month: number, day: number): Day[] =>
      parts.isCertain("year")
        ? dayIn(parts.get("year")!, month, day)
        : nearest(
            [-4, -3, -2, -1, 0, 1, 2, 3, 4].flatMap((ahead) => dayIn(thisYear + ahead, month, day)),
            this.today,
            this.calendar,
          );
    const [month, day] = [parts.get("month")!, parts.get("day")!];
    const [, first = 0, second = 0] = TWO_WAYS.exec(text)?.map(Number) ?? [];
    const isTwoWays =
      month !== day && day <= 12 && [`${month} ${day}`, `${day} ${month}`].includes(`${first} ${second}`);
    const order = isTwoWays ? orderOf(locale) : undefined;
    const ways =
      order === "day" ? [daysOf(second, first), daysOf(first, second)] : [daysOf(first, second), daysOf(second, first)];
    const values = isTwoWays ? ways.flat() : daysOf(month, day);
    const fits = !parts.isCertain("weekday") || new Date(values[0] ?? 0).getUTCDay() === parts.get("weekday");
    return { kind: "date", values, isSure: fits && (!isTwoWays || order !== undefined), month };
  }

  /** chrono does not say whether a word such as "last" came with a weekday, but its results on other days show that. */
  private weekdayOf({ start: parts, text }: ParsedResult, own: Word[]): Pick<Mention, "kind" | "values" | "isSure"> {
    const daysAhead = (today: Day): number => {
      const found = this.parse(text, today)[0]?.start ?? parts;
      return (Date.parse(dayOf(clockOf(found))) - Date.parse(today)) / DAY_MS;
    };
    const ahead = (parts.get("weekday")! - new Date(this.today).getUTCDay() + 7) % 7;
    const coming = addDays(this.today, ahead);
    const [next, last] = [ahead === 0 ? addDays(coming, 7) : coming, addDays(coming, -7)];
    const isBare = daysAhead(addDays(coming, 1)) === -1 && daysAhead(addDays(coming, -1)) === 1;
    if (isBare) {
      const values = this.calendar.past ? [last, next] : [next, last];
      // chrono takes the number in "Monday 22" for an hour.
      const hasDay = /^\d\d?$/.test(own.at(-1)!.key) && hasAny(own.slice(-2), dayWordsOf(this.language).weekdays);
      return { kind: "part", values: ahead === 0 ? [...values, this.today] : values, isSure: ahead !== 0 && !hasDay };
    }
    // Said on a Wednesday, "next Friday" is in two days for some people, and in nine for others.
    const day = dayOf(clockOf(parts));
    // chrono reads "Friday next week" as "next Friday".
    const namesWeek = hasAny(own, dayWordsOf(this.language).units);
    const values = day > this.today ? [day, next, addDays(next, 7)] : [day, last, addDays(last, -7)];
    return { kind: "part", values: [...new Set(values)], isSure: !namesWeek && (day === next || day === last) };
  }

  /** "At 7" may be in the evening. "7pm", "19:00" and "07:00" leave no doubt. */
  private timesOf(parts: ParsedComponents, text: string): number[] {
    if (!parts.isCertain("hour")) return [];
    const [hour, time] = [parts.get("hour")!, clockOf(parts) % DAY_MS];
    const isPlain = parts.isCertain("meridiem") || hour === 0 || hour >= 12 || /(?<![\d./-])0\d[:h]/.test(text);
    return isPlain ? [time] : [time, time + DAY_MS / 2];
  }
}

/** Which comes first in "3/4". English does not say without its country. */
function orderOf(locale: string | undefined): "day" | "month" | undefined {
  if (locale === undefined) return undefined;
  const parts = new Intl.DateTimeFormat([locale, "en"], { timeZone: "UTC" }).formatToParts(0);
  if (parts.find(({ type }) => type === "day" || type === "month")?.type === "day") return "day";
  return new Intl.Locale(locale).region === undefined ? undefined : "month";
}
