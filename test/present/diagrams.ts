// Rewrites the diagram after each `<!-- diagram -->` line in the examples' READMEs: npx tsx test/present/diagrams.ts
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { definitionOf } from "../../src/machine/definition/definition.js";
import { diagramOf } from "../../src/present/diagram/diagram.js";
import { mermaidOf } from "../../src/present/diagram/mermaid.js";
import { loadAgents } from "../../src/worker/load.js";

const EXAMPLES = new URL("../../examples/", import.meta.url);
/** The marker, and what an earlier run wrote after it. */
const BLOCK = /^<!-- diagram -->\n(?:\n*```mermaid\n[^]*?\n```\n)*/gm;

export const examples = readdirSync(EXAMPLES).filter((name) => existsSync(new URL(`${name}/agent.ts`, EXAMPLES)));

export async function readmeOf(example: string) {
  const file = new URL(`${example}/README.md`, EXAMPLES);
  // Runtimes list a module's exports in different orders.
  const diagrams = (await loadAgents(new URL(`${example}/agent.ts`, EXAMPLES)))
    .map((agent) => diagramOf(definitionOf(agent)))
    .sort((a, b) => b.states.length - a.states.length || a.agent.localeCompare(b.agent));
  const blocks = diagrams.map((diagram) => {
    const title = diagrams.length > 1 ? `---\ntitle: ${diagram.agent}\n---\n` : "";
    return `\n\`\`\`mermaid\n${title}${mermaidOf(diagram)}\n\`\`\`\n`;
  });
  const actual = readFileSync(file, "utf8");
  return { file, actual, wanted: actual.replace(BLOCK, () => `<!-- diagram -->\n${blocks.join("")}`) };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  for (const example of examples) {
    const { file, actual, wanted } = await readmeOf(example);
    if (wanted === actual) continue;
    writeFileSync(file, wanted);
    console.log(`Rewrote examples/${example}/README.md`);
  }
}
