// Finds a text in what a user wrote: as whole words, whatever the case, spacing or sentence punctuation.

/** These scripts put no spaces between words, so each character counts as one. */
const UNSPACED = String.raw`[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]`;
const LETTER = String.raw`(?!${UNSPACED})[\p{L}\p{N}\p{M}]`;
/** What holds "1,500", "08:10", "2040-05-14" and "ann.lee" together, so that no part of one counts as a word. */
const JOINT = String.raw`(?:[._]|(?<=\p{Nd})[,:/'’٫٬-](?=\p{Nd}))(?=${LETTER})`;
const WORD = new RegExp(String.raw`${UNSPACED}|${LETTER}(?:${LETTER}|${JOINT}){0,1000}|[@&+#%]`, "gu");
const CLAUSE_END = /[\p{Terminal_Punctuation}\n–—]/u;
/** A word of at most so many letters is most likely an article or a preposition. */
const SHORT = 3;
/** How far `beside` looks at most, in words. */
const REACH = 6;
/** A text that occurs more often is judged by this many of its places. */
const MAX_PLACES = 10;

/** A stretch of a text, by character. */
export interface Span {
  start: number;
  end: number;
}

export interface Word extends Span {
  /** The word as it is compared. */
  key: string;
}

export type Side = "before" | "after";

function wordsOf(text: string): Word[] {
  return Array.from(text.matchAll(WORD), ({ 0: word, index }) => ({
    key: word.normalize("NFKC").toUpperCase().replace(/['’-]/g, ""),
    start: index,
    end: index + word.length,
  }));
}

export function keysOf(text: string): string[] {
  return wordsOf(text).map(({ key }) => key);
}

/** Two texts with the same key count as the same. */
export function keyOf(text: string): string {
  return keysOf(text).join("");
}

export function overlaps(a: Span, b: Span): boolean {
  return a.start < b.end && b.start < a.end;
}

export function cover(spans: Span[]): Span {
  return { start: Math.min(...spans.map(({ start }) => start)), end: Math.max(...spans.map(({ end }) => end)) };
}

export function isShort({ key }: Word): boolean {
  return key.length <= SHORT;
}

/** A text that is ready to be searched. */
export class Words {
  readonly all: Word[];
  /** All the words with nothing between them, and the word that starts or ends at each place in that. */
  private readonly joined: string;
  private readonly starts = new Map<number, Word>();
  private readonly ends = new Map<number, Word>();

  constructor(readonly text: string) {
    this.all = wordsOf(text);
    let place = 0;
    for (const word of this.all) {
      this.starts.set(place, word);
      this.ends.set((place += word.key.length), word);
    }
    this.joined = this.all.map(({ key }) => key).join("");
  }

  /** The places at which a text stands. */
  find(wanted: string): Span[] {
    const key = keyOf(wanted);
    const found: Span[] = [];
    // A search for a long key costs its length at each near miss, so only its start is searched for, and misses are limited.
    const opening = key.slice(0, 32);
    let misses = (MAX_PLACES * this.joined.length) / key.length;
    for (let at = key ? this.joined.indexOf(opening) : -1; at >= 0; at = this.joined.indexOf(opening, at + 1)) {
      const [first, last] = [this.starts.get(at), this.ends.get(at + key.length)];
      if (!first || !last) continue;
      if (this.joined.startsWith(key, at)) found.push({ start: first.start, end: last.end });
      else misses--;
      if (found.length === MAX_PLACES || misses < 0) break;
    }
    return found;
  }

  /** The same, in a short span of the text. */
  findWithin(span: Span, wanted: string): Span[] {
    const found = new Words(this.slice(span)).find(wanted);
    return found.map(({ start, end }) => ({ start: span.start + start, end: span.start + end }));
  }

  /** The words that a span touches. */
  within({ start, end }: Span): Word[] {
    return this.all.slice(
      this.firstWhere((word) => word.end > start),
      this.firstWhere((word) => word.start >= end),
    );
  }

  /** The words on one side of a span and in its clause, nearest first, as far as the last of `count` long ones. */
  beside(span: Span, side: Side, count = REACH): Word[] {
    const isBefore = side === "before";
    let index = isBefore
      ? this.firstWhere(({ end }) => end > span.start) - 1
      : this.firstWhere(({ start }) => start >= span.end);
    const found: Word[] = [];
    for (let [nearer, left] = [span, count]; left > 0 && found.length < REACH; index += isBefore ? -1 : 1) {
      const word = this.all[index];
      if (!word || CLAUSE_END.test(isBefore ? this.between(word, nearer) : this.between(nearer, word))) break;
      found.push((nearer = word));
      // A name may be short too.
      if (!isShort(word) || /^\p{Lu}\p{Ll}/u.test(this.slice(word))) left--;
    }
    return found;
  }

  /** The first word after a span, in whichever clause. */
  after({ end }: Span): Word | undefined {
    return this.all[this.firstWhere(({ start }) => start >= end)];
  }

  /** A span with the words beside it. */
  around(span: Span): Span {
    return cover([span, ...this.beside(span, "before"), ...this.beside(span, "after")]);
  }

  between(first: Span, second: Span): string {
    return this.text.slice(first.end, second.start);
  }

  slice({ start, end }: Span): string {
    return this.text.slice(start, end);
  }

  /** The index of the first word that passes a test, which all later words pass too. */
  private firstWhere(test: (word: Word) => boolean): number {
    let [low, high] = [0, this.all.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (test(this.all[middle]!)) high = middle;
      else low = middle + 1;
    }
    return low;
  }
}
