// Text from files and users, made fit for a message.

/** Spells out what could steer a terminal or reorder its text. Line feeds and tabs stay, and JSON stays JSON. */
export function printable(text: string): string {
  return text.replace(
    /(?![\n\t])[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

export function oneLine(text: string): string {
  return printable(text).replaceAll("\n", "\\n");
}

/** The first few names, and a count of the rest. */
export function some(names: string[], most = 5): string {
  return names.slice(0, most).join(", ") + (names.length > most ? ` and ${names.length - most} more` : "");
}
