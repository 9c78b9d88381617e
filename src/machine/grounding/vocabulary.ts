// Learns the words of a language for numbers and days, by having `Intl` and n2words write them.
import { librariesOf, perLanguage } from "./languages.js";
import { keyOf, keysOf } from "./words.js";

const SCALES = [1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e12];
/** Enough to meet each plural form. */
const COUNTS = [1, 2, 5];
const FIRST_HOUR = 6;
const UNITS = ["day", "week", "month", "year"] as const;

/** By key: the numbers below a thousand, and the words that multiply, such as "hundred" and "million". */
export const numberWordsOf = perLanguage((language) => {
  const spell = librariesOf(language)?.spell;
  const [numbers, scales] = [new Map<string, number>(), new Map(scaleWordsOf(language).whole)];
  if (!spell) return { numbers, scales };
  for (let value = 0; value < 1000; value++) numbers.set(keyOf(spell(value)), value);
  const two = keyOf(spell(2));
  for (const scale of [100, 1000]) {
    const twice = keyOf(spell(2 * scale));
    if (twice.startsWith(two)) scales.set(twice.slice(two.length), scale);
  }
  return { numbers, scales };
});

/** What may follow digits, by key: "million" is `whole`, and "M" is `abbreviated`. */
export const scaleWordsOf = perLanguage((language) => {
  const [whole, abbreviated] = (["long", "short"] as const).map((compactDisplay) => {
    const format = new Intl.NumberFormat(language, { notation: "compact", compactDisplay, numberingSystem: "latn" });
    const found = new Map<string, number>();
    for (const value of SCALES.flatMap((scale) => COUNTS.map((count) => count * scale))) {
      const parts = format.formatToParts(value);
      const textOf = (type: string): string => parts.flatMap((it) => (it.type === type ? it.value : [])).join("");
      if (keyOf(textOf("compact"))) found.set(keyOf(textOf("compact")), value / Number(textOf("integer") || 1));
    }
    return found;
  });
  return { whole: whole!, abbreviated: abbreviated! };
});

/** By key: "hours", "kg" and so on. */
export const measuresOf = perLanguage((language) =>
  unitWords(language, Intl.supportedValuesOf("unit"), ["long", "short"]),
);

/** Each currency's code, with the keys of the words in its name. */
const currenciesOf = perLanguage((language) => {
  const names = new Intl.DisplayNames(language, { type: "currency" });
  return Intl.supportedValuesOf("currency").map((code) => ({ code, keys: keysOf(names.of(code)!) }));
});

/** Whether a key is the code of a currency, or a word of its name in the singular or a plural. */
export function isCurrency(key: string, language: string): boolean {
  const isFormOf = (currency: string): boolean => {
    const options = { style: "currency", currency, currencyDisplay: "name", maximumFractionDigits: 0 } as const;
    const format = new Intl.NumberFormat(language, options);
    const parts = COUNTS.flatMap((count) => format.formatToParts(count));
    return parts.some(({ type, value }) => type === "currency" && keysOf(value).includes(key));
  };
  // Only a format knows the plurals, and it is slow to make. So one is made only for a name that has a like beginning.
  const stem = key.slice(0, 2);
  return currenciesOf(language).some(
    ({ code, keys }) => code === key || (keys.some((it) => it.startsWith(stem)) && isFormOf(code)),
  );
}

function unitWords(language: string, units: readonly string[], displays: ("long" | "short")[]): Set<string> {
  const formats = units.flatMap((unit) =>
    displays.map((unitDisplay) => new Intl.NumberFormat(language, { style: "unit", unit, unitDisplay })),
  );
  const parts = formats.flatMap((format) => COUNTS.flatMap((count) => format.formatToParts(count)));
  return new Set(parts.flatMap(({ type, value }) => (type === "unit" ? keyOf(value) : [])));
}

/** "In the evening" and its like, each with its hours. Those after midnight are left out: they may be of either day. */
export const dayPartsOf = perLanguage((language) => {
  const format = new Intl.DateTimeFormat(language, { dayPeriod: "long", timeZone: "UTC" });
  const parts = new Map<string, number[]>();
  for (let hour = FIRST_HOUR; hour < 24; hour++) {
    const text = format.format(Date.UTC(2001, 0, 1, hour, 30));
    parts.set(text, [...(parts.get(text) ?? []), hour]);
  }
  return parts;
});

export const dayWordsOf = perLanguage((language) => {
  const relative = new Intl.RelativeTimeFormat(language, { numeric: "auto" });
  const phrasesOf = (count: number): string[] => UNITS.slice(1).flatMap((unit) => keysOf(relative.format(count, unit)));
  const units = unitWords(language, UNITS, ["long"]);
  const oneDay = keysOf(new Intl.NumberFormat(language, { style: "unit", unit: "day", unitDisplay: "long" }).format(1));
  const [last, next, current] = [phrasesOf(-1), phrasesOf(1), phrasesOf(0)];
  const names = (options: Intl.DateTimeFormatOptions, days: number[]): Set<string> => {
    const format = new Intl.DateTimeFormat(language, { ...options, calendar: "gregory", timeZone: "UTC" });
    return new Set(days.map((day) => keysOf(format.format(Date.UTC(2001, 0, day)))[0]!));
  };
  const counted = [-3, 3].flatMap((count) => keysOf(relative.format(count, "day")));
  // The form that follows "in" or "ago" may be another, as "Tagen" is.
  const [shared] = counted.filter((key, index) => counted.indexOf(key) !== index && !/\p{Nd}/u.test(key));
  if (shared !== undefined) units.add(shared);
  const phrases = [-2, -1, 0, 1, 2]
    .map((days) => ({ days, text: relative.format(days, "day") }))
    .filter(({ text }) => !/\p{Nd}/u.test(text))
    .concat(Object.entries(librariesOf(language)?.days ?? {}).map(([text, days]) => ({ days, text })));
  const weekdays = names({ weekday: "long" }, [1, 2, 3, 4, 5, 6, 7]);
  const months = names(
    { month: "long" },
    Array.from({ length: 12 }, (_, month) => 1 + 31 * month),
  );
  return {
    /** "Tomorrow" and its like, with how many days they lie ahead. */
    phrases,
    /** "Day", "weeks" and so on. */
    units,
    /** The same without "day", which mostly only announces a date, as in "change the day to May 3". */
    lengths: new Set([...units].filter((key) => !oneDay.includes(key))),
    /** "Last" and "next". */
    directions: new Set(
      [...last, ...next].filter((key) => last.includes(key) !== next.includes(key) && !current.includes(key)),
    ),
    /** "In" and "ago". */
    fromToday: new Set(counted.filter((key) => key !== shared && !/\p{Nd}/u.test(key))),
    /** It writes March 14 as "14.3.". */
    hasDottedDays: new Intl.DateTimeFormat(language, { day: "numeric", month: "numeric", timeZone: "UTC" })
      .format(0)
      .endsWith("."),
    weekdays,
    months,
    /** A date in this language has one of these, unless it is all digits. */
    telltales: new Set([...weekdays, ...months, ...units, ...phrases.map(({ text }) => keysOf(text).at(-1)!)]),
  };
});
