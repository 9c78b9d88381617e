// One spelling for each URL, and the URLs that a text cites. It runs in the workflow sandbox too.

const TRACKING = /^(utm_[^=]*|fbclid|gclid)(=|$)/;
const URL_IN_TEXT = /\b(?:https?|doc):\/\/(?:\[[\da-f:.]+\])?[^\s<>"`[\]，。、；（）“”]*/gi;

/** For comparing and citing: it drops the fragment and tracking parameters. A text that is no URL comes back as it is. */
export function canonical(text: string): string {
  let url: URL;
  try {
    url = new URL(text);
  } catch {
    return text;
  }
  const query = url.search
    .slice(1)
    .split("&")
    .filter((part) => part !== "" && !TRACKING.test(part));
  const rest = url.pathname + (query.length > 0 ? `?${query.join("&")}` : "");
  // Escaped, so that a URL can be told from the Markdown and the sentence around it.
  const escape = (char: string) => `%${char.charCodeAt(0).toString(16).toUpperCase()}`;
  return `${url.protocol}//${url.host}${rest.replace(/[()[\]`]|[.,;:!'*_]$/g, escape)}`;
}

/** In canonical form. */
export function urlsIn(text: string): string[] {
  return (text.match(URL_IN_TEXT) ?? []).map((found) => canonical(untilUnmatched(found).replace(/[.,;:!?'*_]+$/, "")));
}

/** A bracket that the URL did not open belongs to the text around it. */
function untilUnmatched(url: string): string {
  let depth = 0;
  for (let index = 0; index < url.length; index++) {
    if (url[index] === "(") depth++;
    if (url[index] === ")" && --depth < 0) return url.slice(0, index);
  }
  return url;
}
