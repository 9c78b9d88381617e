// The languages in which code reads whole sentences. In any other it has only what `Intl` knows: see vocabulary.ts.
// Each language adds about 40 KB to a workflow bundle.
import type { Chrono } from "chrono-node";
import { casual as deDates } from "chrono-node/de";
import { casual as enDates } from "chrono-node/en";
import { casual as esDates } from "chrono-node/es";
import { casual as frDates } from "chrono-node/fr";
import { casual as itDates } from "chrono-node/it";
import { casual as nlDates } from "chrono-node/nl";
import { casual as ptDates } from "chrono-node/pt";
import { toCardinal as deNumbers } from "n2words/de-DE";
import { toCardinal as enNumbers } from "n2words/en-US";
import { toCardinal as esNumbers } from "n2words/es-ES";
import { toCardinal as frNumbers } from "n2words/fr-FR";
import { toCardinal as itNumbers } from "n2words/it-IT";
import { toCardinal as nlNumbers } from "n2words/nl-NL";
import { toCardinal as ptNumbers } from "n2words/pt-PT";
import { own } from "../../util/json.js";

/**
 * Words that change what a value beside them means, and that the libraries pass over. They never make code accept a
 * value: they only make it ask the user.
 */
export interface Qualifiers {
  /** Anywhere near it in its clause: "not Paris", "Paris geht nicht". */
  negations: string;
  /** Just before it: "except Paris". */
  exclusions: string;
  /** Beside a number or a date: "before Friday", "two dozen". */
  shifts: string;
}

export interface Language extends Qualifiers {
  /** Words that a citation may have and that change nothing: "rather on the 14th, please". */
  fillers: string;
  /** Phrases, with commas between them, that only seem to name a day or a number: "guten Morgen". */
  idioms: string;
  /** The forms of "one" that `spell` does not give. Most are articles too. */
  ones: string;
  /** Days that neither chrono nor `Intl` has words for, with how far they lie ahead. */
  days?: Record<string, number>;
  dates: Chrono;
  spell(value: number): string;
}

export const LANGUAGES: Record<string, Language> = {
  en: {
    dates: enDates,
    spell: enNumbers,
    // The "t" is that of "don't".
    negations: "not no never neither nor cannot t dont cant wont isnt doesnt",
    exclusions: "but except without instead than unless or",
    shifts:
      "before after between over under more extra half quarter couple pair pairs dozen grand lakh lakhs crore crores point minus cent cents pence following previous",
    fillers: "the on at of for in by one please thanks rather actually make it",
    idioms: "thanks a million",
    days: { "day after tomorrow": 2, "day before yesterday": -2 },
    ones: "",
  },
  de: {
    dates: deDates,
    spell: deNumbers,
    negations: "nein nicht kein keine keinen keinem keiner keinesfalls nie niemals weder",
    exclusions: "außer ohne statt anstatt als oder",
    shifts: "vor nach zwischen über unter mehr weitere halb viertel paar dutzend tsd komma minus cent",
    fillers: "der die das den dem am an um im für zum ab bis nach bitte danke lieber doch",
    idioms: "guten Morgen, heute Morgen, am Morgen, tausend Dank",
    ones: "ein eine einen einem einer",
  },
  es: {
    dates: esDates,
    spell: esNumbers,
    negations: "no ni nunca jamás tampoco ningún ninguno ninguna",
    exclusions: "excepto salvo menos sin vez lugar o",
    shifts:
      "antes después entre anterior siguiente más menos medio media cuarto par pares docena docenas coma céntimos centavos",
    fillers: "el la las a al de del en para por día favor gracias mejor",
    idioms: "la mañana, esta mañana, mil gracias, millón de gracias",
    ones: "un una",
  },
  fr: {
    dates: frDates,
    spell: frNumbers,
    negations: "pas non ni jamais aucun aucune",
    exclusions: "sauf sans lieu plutôt ou",
    shifts: "avant après entre plus moins demi demie quart douzaine douzaines virgule centimes",
    fillers: "le la l à au de du pour",
    idioms: "mille mercis, merci mille fois",
    ones: "une",
  },
  it: {
    dates: itDates,
    spell: itNumbers,
    negations: "non no né niente nessun nessuno nessuna",
    exclusions: "tranne eccetto senza invece anziché oppure o",
    shifts: "prima dopo tra fra più meno mezzo mezza quarto dozzina dozzine virgola centesimi",
    fillers: "il la l a al alle di del per favore",
    idioms: "grazie mille, mille grazie",
    ones: "un una",
  },
  nl: {
    dates: nlDates,
    spell: nlNumbers,
    negations: "nee niet geen nooit",
    exclusions: "behalve zonder plaats dan of",
    shifts: "vóór na tussen onder half kwart dozijn komma min cent",
    fillers: "de het op om graag liever",
    idioms: "goede morgen",
    ones: "",
  },
  pt: {
    dates: ptDates,
    spell: ptNumbers,
    negations: "não nem nunca jamais nenhum nenhuma",
    exclusions: "exceto excepto menos sem vez ou",
    shifts: "antes depois entre mais menos meio meia quarto dúzia dúzias vírgula cêntimos centavos",
    fillers: "o a às no na em de para por dia favor",
    idioms: "",
    ones: "uma",
  },
};

/** The language of a locale. With none, or with one that `Intl` does not know, it is English. */
export function languageOf(locale: string | undefined): string {
  const [known] = locale === undefined ? [] : Intl.DateTimeFormat.supportedLocalesOf(locale);
  return known?.split("-")[0] ?? "en";
}

/** A user may write in another language than their locale's. */
export function otherLanguages(language: string): string[] {
  return Object.keys(LANGUAGES).filter((other) => other !== language);
}

export function librariesOf(language: string): Language | undefined {
  return own(LANGUAGES, language);
}

/** Makes something of a language when it is first wanted, and keeps it. */
export function perLanguage<T>(make: (language: string) => T): (language: string) => T {
  const made = new Map<string, T>();
  return (language) => {
    if (!made.has(language)) made.set(language, make(language));
    return made.get(language)!;
  };
}
