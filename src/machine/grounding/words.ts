// Finds a text in what a user wrote: as whole words, whatever the case, spacing or sentence punctuation.

/** These scripts put no spaces between words, so each character counts as one. */
const UNSPACED = String.raw`[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]`;
const LETTER = String.raw`(?!${UNSPACED})[\p{L}\p{N}\p{M}]`;
/** What holds "1,500", "08:10", "2040-05-14" and "ann.lee" together, so that no part of one counts as a word. */
const JOINT = String.raw`(?:[._]|(?<=\d)[,:/-](?=\d))(?=${LETTER})`;
const WORD = new RegExp(String.raw`${UNSPACED}|${LETTER}(?:${LETTER}|${JOINT}){0,1000}|[@&+#%]`, "gu");
const NUMERAL = /^(?:\d+|\d{1,3}(?:,\d{3})+)(?:\.\d+)?$/;
/** Two to twelve. Not "one", which mostly means "that one". */
export const NUMBER_WORDS = "two three four five six seven eight nine ten eleven twelve".split(" ");
/** Beside one of these, a number word is part of a larger number: "twenty-two", "two hundred", "two and a half". */
const COMPOUND = /^(\w{3,5}TY|HUNDRED|THOUSAND|MILLION|DOZEN|AND|POINT)$/;

/** A stretch of a text, by character. */
export interface Span {
  start: number;
  end: number;
}

interface Word extends Span {
  /** The word as it is compared. */
  key: string;
}

function wordsOf(text: string): Word[] {
  return Array.from(text.matchAll(WORD), ({ 0: word, index }) => ({
    key: word.normalize("NFKC").toUpperCase().replaceAll("-", ""),
    start: index,
    end: index + word.length,
  }));
}

/** A text that is ready to be searched. */
export class Words {
  private readonly words: Word[];
  /** All the words with nothing between them, and the word that starts or ends at each place in that. */
  private readonly joined: string;
  private readonly starts = new Map<number, Word>();
  private readonly ends = new Map<number, Word>();

  constructor(readonly text: string) {
    this.words = wordsOf(text);
    let place = 0;
    for (const word of this.words) {
      this.starts.set(place, word);
      this.ends.set((place += word.key.length), word);
    }
    this.joined = this.words.map(({ key }) => key).join("");
  }

  find(wanted: string): Span | undefined {
    const key = wordsOf(wanted)
      .map((word) => word.key)
      .join("");
    if (key === "") return undefined;
    for (const [place, first] of this.starts) {
      const last = this.ends.get(place + key.length);
      if (last && this.joined.startsWith(key, place)) return { start: first.start, end: last.end };
    }
    return undefined;
  }

  /** The numbers that are written in digits, and the small ones that are spelt out. */
  numerals(): (Span & { value: number })[] {
    return this.words.flatMap(({ key, start, end }, index) => {
      const spelt = NUMBER_WORDS.indexOf(key.toLowerCase());
      if (spelt >= 0) {
        const neighbours = [this.words[index - 1], this.words[index + 1]];
        return neighbours.some((word) => word && COMPOUND.test(word.key)) ? [] : { start, end, value: spelt + 2 };
      }
      if (!NUMERAL.test(key) || this.text.slice(start, end).includes("-")) return [];
      const isNegative = /(^|\s)[-−]$/.test(this.text.slice(Math.max(0, start - 2), start));
      const size = Number(key.replaceAll(",", ""));
      return isNegative ? { start: start - 1, end, value: -size } : { start, end, value: size };
    });
  }

  slice({ start, end }: Span): string {
    return this.text.slice(start, end);
  }
}
