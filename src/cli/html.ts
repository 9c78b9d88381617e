// An HTML page that loads nothing and runs no script, and its tables.
import { markup, Markup } from "./graph/markup.js";

const POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";
const STYLE = new Markup(`
body { font: 15px/1.45 system-ui, Helvetica, Arial, sans-serif; color: #1f2328; background: #fff; max-width: 1100px; margin: 2rem auto; padding: 0 1rem }
h1 { margin: 0; overflow-wrap: anywhere }
h2 { font-size: 1.15rem; margin: 2rem 0 0.4rem }
p { color: #59636e; margin: 0.3rem 0 }
dl { display: flex; flex-wrap: wrap; gap: 0.75rem; margin: 1rem 0 }
dl div { display: flex; flex-direction: column-reverse; border: 1px solid #d1d9e0; border-radius: 6px; padding: 0.5rem 1rem; min-width: 5rem }
dt { color: #59636e }
dd { font-size: 1.5rem; font-weight: 600; margin: 0 }
section { overflow-x: auto }
svg { max-width: 100%; height: auto }
table { border-collapse: collapse; width: 100% }
th, td { border-bottom: 1px solid #d1d9e0; padding: 0.35rem 0.6rem; text-align: left; vertical-align: top }
th { color: #59636e; font-size: 0.85rem }
.number { text-align: right; font-variant-numeric: tabular-nums; white-space: nowrap }
td { overflow-wrap: break-word }
.warning { color: #9a6700 }
`);

type Cell = string | number | Markup;

export function htmlPage(title: string, body: Markup): string {
  return markup`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="${POLICY}">
<link rel="icon" href="data:,">
<title>${title}</title>
<style>${STYLE}</style>
${body}
</html>
`.source;
}

/** A heading that starts with # is that of a column of numbers. */
export function section(id: string, title: string, head: string[], rows: Cell[][], otherwise: string): Markup {
  const classOf = (index: number): Markup => new Markup(head[index]!.startsWith("#") ? ' class="number"' : "");
  const table = markup`<table>
<thead><tr>${head.map((name, index) => markup`<th${classOf(index)}>${name.replace("#", "")}</th>`)}</tr></thead>
<tbody>${rows.map((row) => markup`<tr>${row.map((cell, index) => markup`<td${classOf(index)}>${cell}</td>`)}</tr>\n`)}</tbody></table>`;
  return markup`<section id="${id}"><h2>${title}</h2>${rows.length > 0 ? table : markup`<p>${otherwise}</p>`}</section>`;
}
