// Bar charts in a grid. They lie on a white card, so that they read the same on a light page and a dark one.
import { figure, median } from "./figures.js";
import type { Panel } from "./types.js";

const COLUMNS = 2;
const [MARGIN, PANEL_WIDTH, LABEL_WIDTH, BAR_WIDTH] = [20, 440, 165, 200];
const [TITLE_HEIGHT, ROW_HEIGHT, BAR_HEIGHT] = [30, 24, 16];
const COLOURS = { ours: "#0969da", others: "#afb8c1", text: "#1f2328", faint: "#59636e", edge: "#d1d9e0" };
const CAPTION = "Bars are medians, and lines span the repeats.";

export function plot(panels: Panel[]): string {
  const panelHeight = TITLE_HEIGHT + ROW_HEIGHT * (Math.max(...panels.map(({ bars }) => bars.length)) + 1);
  const width = 2 * MARGIN + COLUMNS * PANEL_WIDTH;
  const height = 2 * MARGIN + Math.ceil(panels.length / COLUMNS) * panelHeight;
  const placed = panels.map((panel, index) => {
    const [x, y] = [MARGIN + (index % COLUMNS) * PANEL_WIDTH, MARGIN + Math.floor(index / COLUMNS) * panelHeight];
    return `<g transform="translate(${x} ${y})">\n${chart(panel)}\n</g>`;
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" role="img" font-family="Helvetica, Arial, sans-serif" font-size="13" fill="${COLOURS.text}">`,
    "<title>Stateline beside its peers</title>",
    `<rect x="0.5" y="0.5" width="${width - 1}" height="${height - 1}" rx="8" fill="#fff" stroke="${COLOURS.edge}"/>`,
    ...placed,
    `<text x="${MARGIN}" y="${height - MARGIN}" fill="${COLOURS.faint}">${CAPTION}</text>`,
    "</svg>\n",
  ].join("\n");
}

function chart({ title, bars }: Panel): string {
  const largest = Math.max(...bars.flatMap(({ values }) => values));
  const xOf = (value: number) => LABEL_WIDTH + Math.max(1, Math.round((value / largest) * BAR_WIDTH));
  const rows = bars.map(({ label, values, isOurs, unfinished }, index) => {
    const top = TITLE_HEIGHT + index * ROW_HEIGHT;
    const middle = top + BAR_HEIGHT / 2;
    const [least, most] = [xOf(Math.min(...values)), xOf(Math.max(...values))];
    const text = `y="${middle + 4.5}"${isOurs ? ' font-weight="bold"' : ""}`;
    return [
      `<text x="${LABEL_WIDTH - 8}" ${text} text-anchor="end">${label}${unfinished ? " (cut short)" : ""}</text>`,
      `<rect x="${LABEL_WIDTH}" y="${top}" width="${xOf(median(values)) - LABEL_WIDTH}" height="${BAR_HEIGHT}" fill="${isOurs ? COLOURS.ours : COLOURS.others}"/>`,
      `<path d="M${least} ${middle}H${most}" stroke="${COLOURS.text}"/>`,
      `<text x="${most + 6}" ${text}>${figure(median(values))}</text>`,
    ].join("\n");
  });
  return [`<text y="14" font-size="14" font-weight="bold">${title}</text>`, ...rows].join("\n");
}
