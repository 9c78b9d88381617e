// Dates and times, as code reads them in the user's words. It is Wednesday 2027-03-10, at 15:00 UTC.
import { afterEach, describe, expect, it, vi } from "vitest";
import { random } from "../../support/random.js";
import { NOW, outcomeOf } from "./said.js";

const DATE = { sort: "date", timeZone: "UTC" } as const;
const MOMENT = { sort: "date-time", timeZone: "Europe/Oslo" } as const;
const DAY_MS = 86_400_000;

afterEach(() => void vi.unstubAllEnvs());

describe("where the model gives only the words", () => {
  it.each([
    ["tomorrow", "kept 2027-03-11"],
    ["on Friday", "kept 2027-03-12"],
    ["last Friday", "kept 2027-03-05"],
    ["next Monday", "kept 2027-03-15"],
    ["the day after tomorrow", "kept 2027-03-12"],
    ["tomorrow evening", "kept 2027-03-11"],
    ["in two weeks", "kept 2027-03-24"],
    ["3 days ago", "kept 2027-03-07"],
    ["March 10", "kept 2027-03-10"],
    ["March 3rd", "kept 2028-03-03"],
    ["the 16th", "kept 2027-03-16"],
    ["the 1st", "kept 2027-04-01"],
    ["the 20th of next month", "kept 2027-04-20"],
    ["the 4th of this month", "kept 2027-03-04"],
    ["Monday next week", "doubted 2027-03-15"],
    ["Monday the 15th", "kept 2027-03-15"],
    ["2040-05-14", "kept"],
    ["14.05.2040", "kept 2040-05-14"],
    ["5/14/2040", "kept 2040-05-14"],
    ["14 MAY 2040", "kept 2040-05-14"],
    ["übermorgen", "kept 2027-03-12"],
    ["el 14 de mayo", "kept 2027-05-14"],
    ["pasado mañana", "kept 2027-03-12"],
    ["3/4", "doubted 2028-03-04"],
    ["next Friday", "doubted 2027-03-19"],
    ["Wednesday", "doubted 2027-03-17"],
    ["Tuesday 14 May", "doubted 2027-05-14"],
    ["for three days", "doubted 2027-03-13"],
    ["a day later", "doubted 2027-03-11"],
    ...[
      ...[
        "the first Monday of April",
        "Tuesday the 15th",
        "the 31st of next month",
        "February 30",
        "next week",
        "June",
      ],
      ...["the Friday after next", "before Friday", "Monday or Friday", "a week from tomorrow", "Easter Monday"],
      ...["the 2nd Friday of next month", "to day", "not tomorrow", "now", "Rome", "this weekend"],
    ].map((words) => [words, "dropped"]),
  ])("%j is %s", (words, outcome) => {
    expect(outcomeOf(DATE, `Fly to Rome, ${words}, please`, words)).toBe(outcome);
  });

  it.each([
    ["de-DE", "Von Oslo nach Rom am 14. Mai", "am 14. Mai", "kept 2027-05-14"],
    ["de-DE", "morgen nach Rom", "morgen", "kept 2027-03-11"],
    ["de-DE", "Lieber am Freitag", "Freitag", "kept 2027-03-12"],
    ["de-DE", "in drei Tagen", "in drei Tagen", "kept 2027-03-13"],
    ["de-DE", "03.04.2027", "03.04.2027", "kept 2027-04-03"],
    ["de-DE", "Von Berlin nach Rom am 14.3.", "am 14.3.", "kept 2027-03-14"],
    ["de-DE", "am 03.04. bitte", "03.04.", "kept 2027-04-03"],
    ["de-DE", "Nein, lieber am 15. März", "lieber am 15. März", "kept 2027-03-15"],
    ["de-DE", "Guten Morgen, nach Rom bitte", "Morgen", "dropped"],
    ["de-DE", "I fly tomorrow", "tomorrow", "kept 2027-03-11"],
    ["en-GB", "3/4", "3/4", "kept 2027-04-03"],
    ["en-US", "4/3", "4/3", "kept 2027-04-03"],
    ["en", "4/3", "4/3", "doubted 2027-04-03"],
    ["es", "De Oslo a Roma el viernes", "el viernes", "kept 2027-03-12"],
    ["es", "Un vuelo para el día 15 de marzo", "para el día 15 de marzo", "kept 2027-03-15"],
    ["es", "el viernes por la mañana", "el viernes", "kept 2027-03-12"],
    ["es", "el viernes por la mañana", "mañana", "dropped"],
    ["es", "el viernes de la semana que viene", "el viernes", "dropped"],
    ["es", "Mejor el 16", "el 16", "kept 2027-03-16"],
    ["es", "Mejor pasado mañana", "mañana", "kept 2027-03-12"],
    ["es", "Llegó el viernes pasado", "el viernes", "dropped"],
    ["fr", "après-demain", "demain", "kept 2027-03-12"],
    ["pt", "depois de amanhã", "amanhã", "kept 2027-03-12"],
    ["pt", "no sábado", "no sábado", "kept 2027-03-13"],
    ["nl", "overmorgen", "overmorgen", "kept 2027-03-12"],
    ["pl", "pojutrze", "pojutrze", "kept 2027-03-12"],
    ["ja", "明後日", "明後日", "kept 2027-03-12"],
  ])("in the locale %s, %j given as %j is %s", (locale, said, words, outcome) => {
    expect(outcomeOf({ ...DATE, locale }, said, words)).toBe(outcome);
  });

  it.each([
    ["the day after tomorrow", "tomorrow", "kept 2027-03-12"],
    ["move it to day after tomorrow", "tomorrow", "kept 2027-03-12"],
    ["a week from tomorrow", "tomorrow", "dropped"],
    ["the first Monday of April", "Monday", "dropped"],
    ["Monday the 22nd", "Monday", "dropped"],
    ["Monday 22", "Monday", "doubted 2027-03-15"],
    ["next week, on Friday", "on Friday", "dropped"],
    ["Change the day to March 16", "March 16", "kept 2027-03-16"],
    ["the eve of March 16", "eve of March 16", "dropped"],
    ["I can't do Friday", "Friday", "dropped"],
    ["May 10 to May 19", "May 19", "kept 2027-05-19"],
    ["from Friday until May 19th", "Friday", "kept 2027-03-12"],
    ["a table for 2 tomorrow at 7", "tomorrow", "kept 2027-03-11"],
    ["on the 1st and for twelve days", "the 1st", "kept 2027-04-01"],
  ])("the words around them count: in %j, %j is %s", (said, words, outcome) => {
    expect(outcomeOf(DATE, said, words)).toBe(outcome);
  });

  it("looks back when asked", () => {
    const days = ["Friday", "June 2", "the 19th"].map((words) => outcomeOf({ ...DATE, past: true }, words, words));
    expect(days).toEqual(["kept 2027-03-05", "kept 2026-06-02", "kept 2027-02-19"]);
  });

  it.each([
    ["March 12 at 3pm", "kept 2027-03-12T14:00:00.000Z"],
    ["May 9 at 15:00", "kept 2027-05-09T13:00:00.000Z"],
    ["tomorrow at 07:30", "kept 2027-03-11T06:30:00.000Z"],
    ["in 2 hours", "kept 2027-03-10T17:00:00.000Z"],
    ["2027-05-14T13:45:00+09:00", "kept 2027-05-14T04:45:00.000Z"],
    ["October 31 at 2:30am", "doubted 2027-10-31T00:30:00.000Z"],
    ["March 28 at 2:30am", "dropped"],
    ["tomorrow at 7", "dropped"],
    ["tomorrow at 7 in the evening", "kept 2027-03-11T18:00:00.000Z"],
    ["tomorrow at 7 in the morning", "kept 2027-03-11T06:00:00.000Z"],
    ["tomorrow at 3 in the evening", "dropped"],
    ["May 9", "dropped"],
    ["7pm", "dropped"],
  ])("with a time of day in Oslo, %j is %s", (words, outcome) => {
    expect(outcomeOf(MOMENT, words, words)).toBe(outcome);
  });
});

describe("where the model works the value out", () => {
  it.each([
    ["to Rome on Friday", "2027-03-12", undefined, "kept"],
    ["to Rome on Friday", "2027-03-12", "on Friday", "kept"],
    ["to Rome on Friday", "2027-03-10", undefined, "dropped"],
    ["to Rome on Friday", "2022-07-25", "on Friday", "dropped"],
    // An earlier message may have named the week or the month.
    ["to Rome on Friday", "2027-03-19", "on Friday", "doubted"],
    ["the 16th", "2027-04-16", "the 16th", "doubted"],
    ["nach Rom am Freitag", "2027-03-12", undefined, "kept"],
    ["It arrived last Friday", "2027-03-05", "last Friday", "kept"],
    ["It arrived on Friday", "2027-03-05", "on Friday", "doubted"],
    ["It arrived on March 5", "2027-03-05", "March 5", "doubted"],
    ["next Friday", "2027-03-12", "next Friday", "doubted"],
    ["the first Monday of April", "2027-04-05", "the first Monday of April", "doubted"],
    ["the first Monday of April", "2027-04-05", "Monday", "doubted"],
    ["the first Monday of April", "2027-03-15", undefined, "doubted"],
    ["Easter Monday", "2027-03-15", "Easter Monday", "doubted"],
    ["the day after tomorrow", "2027-03-11", "tomorrow", "dropped"],
    ["03/04", "2027-04-03", "03/04", "doubted"],
    ["w przyszły piątek", "2027-03-19", "w przyszły piątek", "doubted"],
  ])("in %j, %s citing %j is %s", (said, value, cited, outcome) => {
    expect(outcomeOf(DATE, said, value, cited)).toBe(outcome);
  });

  it.each([
    ["tomorrow at 7 in the evening", "2027-03-11T18:00:00Z", "tomorrow at 7 in the evening", "kept"],
    ["tomorrow at 7 in the evening", "2027-03-11T06:00:00Z", "tomorrow at 7 in the evening", "dropped"],
    ["mañana a las 7 de la tarde", "2027-03-11T18:00:00Z", "mañana a las 7 de la tarde", "kept"],
    ["tomorrow at 7 in the evening", "2027-03-11T06:00:00Z", "tomorrow at 7", "doubted"],
    ["the tomorrow 10am art class", "2027-03-11T09:00:00Z", "tomorrow 10am", "kept"],
    ["tomorrow at 7pm", "2027-03-11T19:00", "tomorrow at 7pm", "kept 2027-03-11T18:00:00.000Z"],
    ["tomorrow at 7pm", "2027-03-11T19:00:00Z", "tomorrow at 7pm", "dropped"],
    ["tomorrow at 7pm EST", "2027-03-11T18:00:00Z", "tomorrow at 7pm", "doubted"],
    ["morgen um 7 Uhr abends", "2027-03-11T18:00:00Z", "morgen um 7 Uhr abends", "kept"],
  ])("with a time of day in Oslo, in %j, %s citing %j is %s", (said, value, cited, outcome) => {
    expect(outcomeOf(MOMENT, said, value, cited)).toBe(outcome);
  });

  it.each([
    ["at 7pm", "19:00", "kept"],
    ["at 7pm", "07:00", "dropped"],
    ["at 7", "19:00", "doubted"],
    ["quarter to 8pm", "19:45", "doubted"],
  ])("%j as the time of day %s is %s", (said, value, outcome) => {
    expect(outcomeOf({ sort: "derived" }, said, value, said)).toBe(outcome);
  });
});

it.each([
  ["tomorrow", "tomorrow", "doubted 2027-03-11"],
  ["tomorrow", "2027-03-12", "doubted"],
  ["Friday", "Friday", "doubted 2027-03-12"],
  ["March 10", "March 10", "doubted 2027-03-10"],
  ["May 14", "May 14", "kept 2027-05-14"],
  ["2027-03-10", "2027-03-10", "kept"],
])("with no zone, %j given as %j is %s", (said, value, outcome) => {
  expect(outcomeOf({ sort: "date" }, said, value, said)).toBe(outcome);
});

it("with no zone, doubts every time of day", () => {
  const words = "2027-05-14 at 3pm";
  expect(outcomeOf({ sort: "date-time" }, words, words)).toBe("doubted 2027-05-14T15:00:00.000Z");
});

// Santiago puts its clocks forward at midnight, and Lord Howe by half an hour.
const ZONES = ["UTC", "America/Los_Angeles", "Pacific/Kiritimati", "America/Santiago", "Australia/Lord_Howe"];

it.each(ZONES)("counts from the user's day, on a worker whose zone is %s", (workerZone) => {
  vi.stubEnv("TZ", workerZone);
  expect(new Intl.DateTimeFormat().resolvedOptions().timeZone).toBe(workerZone);
  const r = random(3);
  for (let trial = 0; trial < 120; trial++) {
    // Half of the trials are on the days around a change of the clocks.
    const near = r.pick(["2027-03-12", "2027-04-02", "2027-09-03", "2027-10-01", "2027-11-05"]);
    const at = r.chance(0.5) ? Date.parse(near) + r.int(96) * 3_600_000 : NOW + r.int(400 * 1440) * 60_000;
    const timeZone = r.pick(ZONES);
    const today = new Intl.DateTimeFormat("sv", { timeZone }).format(at);
    const dayIn = (days: number) => new Date(Date.parse(today) + days * DAY_MS);
    const nameOf = (day: Date, options: object) => day.toLocaleDateString("en-US", { ...options, timeZone: "UTC" });
    const [ahead, hours] = [1 + r.int(6), 1 + r.int(40)];
    const cases: [string, number][] = [
      ["today", 0],
      ["the day after tomorrow", 2],
      [`in ${ahead + 1} days`, ahead + 1],
      [nameOf(dayIn(ahead), { weekday: "long" }), ahead],
      [`last ${nameOf(dayIn(-ahead), { weekday: "long" })}`, -ahead],
      [nameOf(dayIn(ahead - 1), { month: "long", day: "numeric" }), ahead - 1],
    ];
    const [words, days] = r.pick(cases);
    const day = dayIn(days).toISOString().slice(0, 10);
    expect(outcomeOf({ sort: "date", timeZone }, words, words, undefined, at), `${words} on ${today}`).toBe(
      `kept ${day}`,
    );
    const later = `in ${hours} hours`;
    expect(outcomeOf({ sort: "date-time", timeZone }, later, later, undefined, at)).toBe(
      `kept ${new Date(at + hours * 3_600_000).toISOString()}`,
    );
  }
});

it("never throws, and never gives another date than the model's, whatever the words", () => {
  const r = random(5);
  const parts =
    "tomorrow|mañana|May|31|2/30|9999|in|99999999|years|days|ago|at|25:61|7pm|Friday|last|not|0000-00-00|,|.|-|am|de|😀|0th|to";
  for (let trial = 0; trial < 600; trial++) {
    const said = [r.pick(parts.split("|")), ...r.list(6, () => r.pick(parts.split("|")))].join(r.pick([" ", " ", ""]));
    const rule = {
      ...r.pick([DATE, MOMENT, { sort: "date" } as const]),
      locale: r.pick([undefined, "es", "ja", "xx"]),
    };
    const value = rule.sort === "date" ? "2027-03-11" : "2027-03-11T18:00:00Z";
    expect(["kept", "doubted", "dropped"], said).toContain(outcomeOf(rule, said, value, r.pick([said, undefined])));
    expect(outcomeOf(rule, said, said), said).toMatch(/^dropped$|^(kept|doubted) \d{4}-\d\d-\d\d/);
  }
});
