/** Blanks the times in a value, and the part of each id that is unique to its run. */
export function blur(value: unknown) {
  const text = JSON.stringify(value, (key, item) => (key === "ms" ? 0 : item));
  return JSON.parse(text.replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, "TIME").replace(/(\d)_[\da-z]{10,}/g, "$1_KEY"));
}
