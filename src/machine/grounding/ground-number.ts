// Whether a number is what the user said.
import { hasAny, mayBeDenied, mayBeShifted, withoutFillers } from "./context.js";
import { languageOf, librariesOf, otherLanguages } from "./languages.js";
import { readFigures, times, type Figure } from "./numbers.js";
import { doubted, inEach, kept, locate, MAX_READ, type Grounding, type Place, type Said } from "./reading.js";
import { isCurrency, measuresOf } from "./vocabulary.js";
import { cover, keyOf, keysOf, overlaps } from "./words.js";

/** Where a number is looked for if no words are cited. Further on, it is found only in plain digits. */
const SEARCHED = { messages: 5, characters: 2000 };
/**
 * The other words that a citation may have. They say what is counted, as in "a table for two", which code cannot check.
 * With more of them, they may add to the number. Code overrules a model only where there is next to nothing else.
 */
const MAX_UNREAD = { toKeep: 3, toRefuse: 1 };

export interface NumberRule {
  locale?: string;
  /** The value is in hundredths of what the user says. */
  isCents?: boolean;
}

/** `value` is a number, or its digits as text. */
export function groundNumber(rule: NumberRule, value: unknown, cited: string | undefined, said: Said[]): Grounding {
  const number = Number(value);
  const amount = rule.isCents ? times(number, 0.01) : number;
  const quoted = locate(cited, said);
  return inEach(quoted.length > 0 ? quoted : search(rule, amount, said), (place) => {
    const { words, span } = place;
    const language = languageOf(rule.locale);
    const { figures, isGuess } = figuresAt(rule, place);
    const [figure, another] = figures;
    if (!figure || another || mayBeDenied(words, figure, language)) return doubted(value, words, span);
    if (mayBeShifted(words, figure, language, "before", "after")) return doubted(value, words, span);
    if (rule.isCents && mayBeOtherSum(place, figure, language)) return doubted(value, words, span);

    const unread = words.within(span).filter((word) => !overlaps(word, figure));
    const { values, isSure } = figure;
    if (isSure && values[0] === amount && unread.length <= MAX_UNREAD.toKeep) return kept(value, words, span);
    // "Two weeks" may well be 14 nights, and "2 kg" 2000 grams.
    const isConverted = hasAny(words.beside(figure, "after", 1), measuresOf(language));
    if (values.includes(amount) || !isSure || isGuess || isConverted || unread.length > MAX_UNREAD.toRefuse)
      return doubted(value, words, span);
    const meant = rule.isCents ? times(values[0]!, 100) : values[0]!;
    const about = {
      words: words.slice({ start: Math.min(span.start, figure.start), end: Math.max(span.end, figure.end) }),
    };
    return { is: "dropped", problem: "otherValue", about: { ...about, value: String(meant) } };
  });
}

/** A sum of money is certain only with a currency or nothing after it: not in "80p", "12 euros 50" or "200 to 300". */
function mayBeOtherSum({ words, span }: Place, figure: Figure, language: string): boolean {
  const isMoney = (key: string): boolean => isCurrency(key, language) || isCurrency(key, "en");
  const [suffix] = /(?<=\p{Nd})\p{L}+$/u.exec(words.slice(figure)) ?? [];
  if (suffix && !isMoney(keyOf(suffix))) return true;
  const [next] = withoutFillers(words.beside(figure, "after", 1).slice(0, 1), language);
  const hasCurrency = next !== undefined && isMoney(next.key);
  if (next && !hasCurrency && overlaps(next, span)) return true;
  const sum = hasCurrency ? cover([figure, next]) : figure;
  const near = [...words.beside(sum, "before", 1), ...words.beside(sum, "after", 1)];
  return mayBeShifted(words, sum, language, "after") || near.some(({ key }) => /^\p{Nd}/u.test(key));
}

/** The numbers that the cited words are part of: in the run's language, or else a guess, on which nothing is refused. */
function figuresAt({ locale }: NumberRule, { words, span }: Place): { figures: Figure[]; isGuess: boolean } {
  if (span.end - span.start > MAX_READ) return { figures: [], isGuess: false };
  const read = (language: string): Figure[] =>
    readFigures(words, words.around(span), locale, language).filter((figure) => overlaps(figure, span));
  const language = languageOf(locale);
  const figures = read(language);
  if (figures.length > 0) return { figures, isGuess: false };
  // An article counts only where it is cited with no number, as in "eine Person".
  const ones = keysOf(librariesOf(language)?.ones ?? "");
  const articles = words.within(span).filter(({ key }) => ones.includes(key));
  if (articles.length > 0)
    return { figures: articles.map((it) => ({ ...it, values: [1], isSure: true })), isGuess: true };
  const [first = [], ...others] = otherLanguages(language)
    .map(read)
    .filter(({ length }) => length > 0);
  const agree = others.every((it) => it.length === 1 && it[0]!.values[0] === first[0]!.values[0]);
  return { figures: agree ? first : [], isGuess: true };
}

/** The model has cited nothing. These are the latest words that could mean the number. */
function search({ locale }: NumberRule, amount: number, said: Said[]): Place[] {
  const language = languageOf(locale);
  const searchIn = (it: string): Place[] => {
    for (const message of said.slice(0, SEARCHED.messages)) {
      const figures = readFigures(message.words, { start: 0, end: SEARCHED.characters }, locale, it);
      const spans = figures.filter(({ values }) => values.includes(amount));
      if (spans.length > 0) return spans.map((span) => ({ ...message, span }));
    }
    return it === language ? locate(amount, said) : [];
  };
  for (const it of [language, ...otherLanguages(language)]) {
    const places = searchIn(it);
    if (places.length > 0) return places;
  }
  return [];
}
