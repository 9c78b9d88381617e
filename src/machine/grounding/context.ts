// Whether the words around a value may change what it means.
import { LANGUAGES, librariesOf, perLanguage, type Qualifiers } from "./languages.js";
import { cover, keysOf, type Side, type Span, type Word, type Words } from "./words.js";

/** A shorter word of another language is too often an ordinary one in the run's, as "no" is in Portuguese. */
const MIN_FOREIGN = 3;

const qualifiersOf = perLanguage((language) => {
  const listOf = (kind: keyof Qualifiers): Set<string> =>
    new Set(
      Object.entries(LANGUAGES).flatMap(([it, lists]) =>
        keysOf(lists[kind]).filter((key) => it === language || key.length >= MIN_FOREIGN),
      ),
    );
  return { negations: listOf("negations"), exclusions: listOf("exclusions"), shifts: listOf("shifts") };
});

const fillersOf = perLanguage((language) => new Set(keysOf(librariesOf(language)?.fillers ?? "")));

export function hasAny(words: Word[], keys: ReadonlySet<string>): boolean {
  return words.some(({ key }) => keys.has(key));
}

/** Whether the user may have ruled out what stands there. In a language that code does not know, any word may do that. */
export function mayBeDenied(words: Words, span: Span, language: string): boolean {
  const near = [...words.beside(span, "before"), ...words.beside(span, "after")];
  if (!librariesOf(language)) return near.length > 0;
  const { negations, exclusions } = qualifiersOf(language);
  // "But" excludes only within a clause: in "anywhere but Paris", and not in "Yes, but Paris".
  const before = words
    .beside(span, "before", 1)
    .filter((it) => it.key !== "BUT" || words.beside(it, "before").length > 0);
  // A clause of one word may take back the one before it, as in "Monday, no, Tuesday".
  const next = words.after(cover([span, ...near]));
  const aside = next && words.beside(next, "after").length === 0 ? [next] : [];
  return hasAny([...near, ...aside], negations) || hasAny(before, exclusions);
}

/** Whether a word on one of these sides may make it another number, or another day. */
export function mayBeShifted(words: Words, span: Span, language: string, ...sides: Side[]): boolean {
  return sides.some((side) => hasShift(words.beside(span, side, 1), language));
}

export function hasShift(words: Word[], language: string): boolean {
  return hasAny(words, qualifiersOf(language).shifts);
}

export function withoutFillers(words: Word[], language: string): Word[] {
  return words.filter(({ key }) => !fillersOf(language).has(key));
}

export function idiomsIn(words: Words, span: Span, language: string): Span[] {
  return (librariesOf(language)?.idioms.split(",") ?? []).flatMap((idiom) => words.findWithin(span, idiom));
}
