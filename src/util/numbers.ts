// Finds the numbers in a JSON text that `JSON.parse` would round, such as a 64-bit id.

/** Strings are matched too, so that the digits inside them are passed over. */
const STRING_OR_NUMBER = /"[^"\\]*(?:\\[^][^"\\]*)*"?|-?\d[\d.]*(?:e[+-]?\d+)?/gi;

export function roundedNumber(json: string): string | undefined {
  for (const [token] of json.matchAll(STRING_OR_NUMBER)) if (isRounded(token)) return token;
  return undefined;
}

/** Puts such numbers in quotes, so that every digit arrives. */
export function quoteRoundedNumbers(json: string): string {
  return json.replace(STRING_OR_NUMBER, (token) => (isRounded(token) ? `"${token}"` : token));
}

function isRounded(token: string): boolean {
  const value = Number(token);
  return !token.startsWith('"') && !Number.isNaN(value) && digitsOf(token) !== digitsOf(String(value));
}

/** The significant ones. */
function digitsOf(number: string): string {
  const digits = number.replace(/e.*|\D/gi, "");
  return digits.slice(digits.search(/[1-9]|$/), [...digits].findLastIndex((digit) => digit !== "0") + 1);
}
