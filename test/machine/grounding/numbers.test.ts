// Numbers, as code reads them in the user's words.
import { expect, it } from "vitest";
import { LANGUAGES } from "../../../src/machine/grounding/languages.js";
import { random } from "../../support/random.js";
import { outcomeOf } from "./said.js";

const number = (locale?: string) => ({ sort: "derived", locale }) as const;

it.each([
  ["it was $1,240.50", 1240.5, undefined, "kept"],
  ["it is -5 outside", -5, undefined, "kept"],
  ["it is -5 outside", 5, undefined, "dropped"],
  ["on 2040-05-14", 14, undefined, "dropped"],
  ["for three people", 3, "three people", "kept"],
  ["for three people", 3, undefined, "kept"],
  ["for three people", 7, "three people", "dropped"],
  ["for 2 people", "5", "2 people", "dropped"],
  ["for 2 people", "2", "2 people", "kept"],
  ["just one of us", 1, "just one", "kept"],
  ["2 adults and 2 rooms", 2, undefined, "kept"],
  ["a party of us", 3, "a trio", "dropped"],
  ["twenty-two of us", 2, undefined, "dropped"],
  ["twenty-two of us", 2, "two", "dropped"],
  ["twenty-two of us", 22, "twenty-two", "kept"],
  ["a hundred dollars", 100, "a hundred dollars", "kept"],
  ["1.5 million", 1_500_000, "1.5 million", "kept"],
  ["1.5 million", 1_500_000, undefined, "kept"],
  ["1.5 million", 1.5, "1.5", "dropped"],
  ["1.5 million", 1.5, undefined, "dropped"],
  ["twenty dollars", 20, "twenty dollars", "kept"],
  ["twenty dollars", 999_999, "twenty dollars", "dropped"],
  ["12,50", 12.5, "12,50", "kept"],
  ["12,50", 999_999, "12,50", "dropped"],
  ["2 guests", 200, "2 guests", "dropped"],
  ["it was $18", 1800, "$18", "dropped"],
  ["about 5kg", 5, undefined, "kept"],
  ["٤٢", 42, undefined, "kept"],
  ["somos dos personas", 2, "dos personas", "kept"],
  ["wir sind fünfzehn", 15, undefined, "kept"],
  // What code cannot read, or not with certainty.
  ["both of us", 2, "both of us", "doubted"],
  ["1,500", 1500, "1,500", "doubted"],
  ["1,500", 1.5, undefined, "doubted"],
  ["1 500", 1500, undefined, "doubted"],
  ["1 500", 500, "500", "doubted"],
  ["1.5k", 1500, "1.5k", "doubted"],
  ["1.5k", 1.5, undefined, "doubted"],
  ["1,5 Millionen", 1.5, "1,5", "doubted"],
  ["15%", 0.15, "15%", "doubted"],
  ["two weeks", 14, "two weeks", "doubted"],
  ["2 kg", 2000, "2 kg", "doubted"],
  ["two more", 4, "two more", "doubted"],
  ["a couple hundred", 100, "a couple hundred", "doubted"],
  ["two dozen", 2, undefined, "doubted"],
  ["two dozen", 24, "two dozen", "doubted"],
  ["two and a half", 2, "two", "doubted"],
  ["half a million", 1_000_000, undefined, "doubted"],
  ["twelve fifty", 12, "twelve", "doubted"],
  ["two hundred and five", 205, "two hundred and five", "doubted"],
  ["not 4, fewer", 4, undefined, "doubted"],
  ["4? No.", 4, undefined, "doubted"],
  ["4, no, 5", 4, undefined, "doubted"],
  ["4, no, 5", 5, undefined, "kept"],
  ["4, no children", 4, undefined, "kept"],
  ["between 4 and 6", 6, undefined, "doubted"],
  ["2 lakh", 2, undefined, "doubted"],
  ["more than 4", 4, undefined, "doubted"],
  ["two adults and a child", 3, "two adults and a child", "doubted"],
  ["two adults and a child", 2, "two adults and a child", "doubted"],
  ["card 12345678901234567890", 12345678901234567000, "12345678901234567890", "doubted"],
])("with no locale, in %j the value %j citing %j is %s", (said, value, cited, outcome) => {
  expect(outcomeOf(number(), said, value, cited)).toBe(outcome);
});

it.each([
  ["en-US", "1,500", 1500, "kept"],
  ["en-US", "1,500", 1.5, "doubted"],
  ["de-DE", "1.500", 1500, "kept"],
  ["de-DE", "1,5 Millionen", 1_500_000, "kept"],
  ["de-DE", "zwei Billionen", 2e12, "kept"],
  ["en-US", "two billion", 2e9, "kept"],
  ["de-DE", "zwei Personen", 2, "kept"],
  ["de-DE", "eine Person", 1, "kept"],
  ["de-DE", "ein Tisch für zwei", 2, "kept"],
  ["de-DE", "ein Ehepaar", 2, "doubted"],
  ["es", "una persona", 1, "kept"],
  ["es", "dos millones", 2e6, "kept"],
  ["fr-FR", "1 500,25", 1500.25, "kept"],
  ["de-CH", "1’500.25", 1500.25, "kept"],
  ["en-IN", "1,50,000", 150_000, "kept"],
  ["ja", "3万", 30_000, "kept"],
  ["pl", "2 miliony", 2e6, "kept"],
  ["pl", "dwa", 2, "doubted"],
])("in the locale %s, %j as %j is %s", (locale, said, value, outcome) => {
  expect(outcomeOf(number(locale), said, value, said)).toBe(outcome);
});

it.each([
  ["$18", 1800, "kept"],
  ["$1.10", 110, "kept"],
  ["12,50 €", 1250, "kept"],
  ["$18", 18, "dropped"],
  ["50 cents", 50, "doubted"],
  ["50 cents", 5000, "doubted"],
])("where cents are declared, %j as %j is %s", (said, value, outcome) => {
  expect(outcomeOf({ sort: "derived", isCents: true }, said, value, said)).toBe(outcome);
});

it.each([
  ["en-GB", "80p", "80p", 8000, "doubted"],
  ["en-GB", "80p", "80p", 80, "doubted"],
  ["en-US", "5 big ones", "5 big ones", 500, "doubted"],
  ["de-DE", "3 Tsd. Euro", "3 Tsd. Euro", 300, "doubted"],
  ["fr-FR", "12 euros 50", "12 euros", 1200, "doubted"],
  ["en-US", "12 dollars and fifty cents", "12 dollars and fifty cents", 1200, "doubted"],
  ["en-US", "12 dollars and 50 cents", "12", 1200, "doubted"],
  ["de-DE", "200 bis 300 Euro", "300 Euro", 30_000, "doubted"],
  ["de-DE", "200 bis 300 Euro", "200", 20_000, "doubted"],
  ["en-US", "I want 18 dollars for order 1042", "18 dollars", 1800, "kept"],
  ["en-US", "I want $18 back", "$18", 1800, "kept"],
  ["en-US", "80EUR", "80EUR", 8000, "kept"],
  ["pt-BR", "são 50 reais", "50 reais", 5000, "kept"],
  ["de-DE", "für 1.400 Euro verkaufen", "1.400 Euro", 140_000, "kept"],
])("as a sum of money in %s, %j citing %j for %j is %s", (locale, said, cited, value, outcome) => {
  expect(outcomeOf({ sort: "derived", isCents: true, locale }, said, value, cited)).toBe(outcome);
});

it("keeps any number as its locale writes it, and no other number for those words", () => {
  const r = random(29);
  const locales = ["en-US", "en-IN", "de-DE", "de-CH", "es-ES", "fr-FR", "pt-BR", "sv", "ar-EG", "hi", "ja"];
  for (let trial = 0; trial < 500; trial++) {
    const [locale, value] = [r.pick(locales), r.int(10 ** (1 + r.int(9))) / 10 ** r.int(4)];
    const said = new Intl.NumberFormat(locale).format(value);
    expect(outcomeOf(number(locale), said, value, said), `${said} in ${locale}`).toBe("kept");
    const other = r.pick([value * 100, value * 1000, value / 1000, Math.floor(value / 10), -value]);
    if (other !== value)
      expect(outcomeOf(number(r.pick([locale, undefined])), said, other, said), said).not.toBe("kept");
  }
});

it.each(Object.keys(LANGUAGES))("reads numbers that are spelt out in %s, and lifts no part out of one", (language) => {
  const r = random(7);
  let kept = 0;
  for (let trial = 0; trial < 200; trial++) {
    const value = r.int(10 ** (1 + r.int(6)));
    const said = LANGUAGES[language]!.spell(value);
    const outcome = outcomeOf(number(language), said, value, said);
    expect(value < 1000 ? ["kept"] : ["kept", "doubted"], said).toContain(outcome);
    if (outcome === "kept") kept++;
    for (const part of [value % 10, value % 100, value % 1000, Math.floor(value / 1000), value - (value % 1000)])
      if (part !== value) expect(outcomeOf(number(language), said, part), `${part} in ${said}`).not.toBe("kept");
  }
  expect(kept).toBeGreaterThan(140);
});
