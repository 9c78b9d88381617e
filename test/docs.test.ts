// The manual's code compiles against the package, its links lead somewhere, and it stays short enough to read.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import ts from "typescript";
import { expect, it } from "vitest";

interface Page {
  path: string;
  text: string;
}

const root = fileURLToPath(new URL("..", import.meta.url));
const list = (folder: string, recursive = false) =>
  readdirSync(join(root, folder), { recursive, encoding: "utf8" }).map((name) => join(root, folder, name));
const pages = [
  join(root, "README.md"),
  join(root, "CHANGELOG.md"),
  join(root, "src/README.md"),
  ...list("docs", true),
  ...list("bench"),
  ...list("examples").map((path) => join(path, "README.md")),
]
  .filter((path) => path.endsWith(".md") && existsSync(path))
  .map((path) => ({ path, text: readFileSync(path, "utf8") }));

/** Each source file that has an `@example`, as a page with the comment marks taken off. */
const examples = readdirSync(join(root, "src"), { recursive: true, encoding: "utf8" })
  .filter((name) => name.endsWith(".ts"))
  .map((name) => ({ path: join(root, "src", name), text: readFileSync(join(root, "src", name), "utf8") }))
  .filter(({ text }) => text.includes("@example"))
  .map(({ path, text }) => ({ path, text: text.replace(/^ \* ?/gm, "") }));

const FENCE = /^ *(`{3,})(\w*).*\n([\s\S]*?)^ *\1 *$/gm;
const prose = (text: string) => text.replace(FENCE, "");

/** Each block is a module beside its page. One that starts with `// name.ts` can be imported as "./name.js". */
function blocksOf(page: Page) {
  return [...page.text.matchAll(FENCE)]
    .filter(([, , language]) => ["ts", "typescript", "tsx"].includes(language))
    .map(({ 2: language, 3: code = "", index }) => {
      const line = page.text.slice(0, index).split("\n").length + 1;
      const name = /^\s*\/\/ ([\w./-]+)\.ts\b/.exec(code)?.[1];
      const path = join(dirname(page.path), `${basename(page.path)}.${line}.${language === "tsx" ? "tsx" : "ts"}`);
      return { page, code, line, path, alias: name && join(dirname(page.path), `${name}.js`) };
    });
}

/** The guide grows one project, so its pages may also import the latest block of a name from an earlier page. */
const isEarlierInGuide = (page: Page, importer: Page) =>
  dirname(page.path) === join(root, "docs", "guide") && page.path < importer.path;

/** Blocks of TSX run in a browser, so they are compiled apart from the others. */
function compileErrors(pages: Page[], isTsx = false) {
  const wanted = pages.flatMap(blocksOf).filter(({ path }) => path.endsWith(".tsx") === isTsx);
  const blocks = new Map(wanted.map((block) => [block.path, block]));
  const { config } = ts.readConfigFile(join(root, isTsx ? "tsconfig.web.json" : "tsconfig.json"), ts.sys.readFile);
  const { options } = ts.parseJsonConfigFileContent(config, ts.sys, root);
  const host = ts.createCompilerHost(options);
  const cache = ts.createModuleResolutionCache(root, (name) => name, options);
  host.readFile = (path) => blocks.get(path)?.code ?? ts.sys.readFile(path);
  host.resolveModuleNameLiterals = (literals, from, _reference, _options, file) =>
    literals.map((literal) => {
      const importer = blocks.get(from);
      const wanted = importer && resolve(dirname(importer.alias ?? from), literal.text);
      const named = [...blocks.values()].filter((block) => importer && block.alias === wanted);
      const own = named.filter(({ page }) => page === importer!.page);
      const block =
        own.findLast(({ line }) => line < importer!.line) ??
        own[0] ??
        named.findLast(({ page }) => isEarlierInGuide(page, importer!.page));
      if (block) return { resolvedModule: { resolvedFileName: block.path, extension: ts.Extension.Ts } };
      const mode = ts.getModeForUsageLocation(file, literal, options);
      return ts.resolveModuleName(literal.text, from, options, host, cache, undefined, mode);
    });

  const program = ts.createProgram([...blocks.keys()], options, host);
  return [...blocks.values()].flatMap(({ page, path, line }) => {
    const file = program.getSourceFile(path)!;
    return [...program.getSyntacticDiagnostics(file), ...program.getSemanticDiagnostics(file)].map((error) => {
      const at = line + file.getLineAndCharacterOfPosition(error.start ?? 0).line;
      return `${relative(root, page.path)}:${at}: ${ts.flattenDiagnosticMessageText(error.messageText, "\n")}`;
    });
  });
}

/** The anchors that GitHub gives a page's headings. */
function anchorsOf(text: string) {
  const slug = (heading: string) => heading.replace(/[^\p{L}\p{N}_ -]/gu, "").replaceAll(" ", "-");
  return [...prose(text).matchAll(/^#+ (.+)$/gm)].map(([, heading = ""]) => slug(heading.toLowerCase()));
}

function brokenLinks(page: Page) {
  const text = prose(page.text).replace(/`[^`\n]*`/g, "");
  const links = [...text.matchAll(/\]\(([^)\s]+)[^)]*\)/g)].map(([, link = ""]) => link);
  return links
    .filter((link) => {
      if (/^[a-z]+:/.test(link)) return false;
      const [file, anchor] = link.split("#");
      if (!file) return !anchorsOf(page.text).includes(anchor ?? "");
      const target = resolve(dirname(page.path), decodeURI(file));
      if (relative(root, target).startsWith("..") || !existsSync(target)) return true;
      return !!anchor && target.endsWith(".md") && !anchorsOf(readFileSync(target, "utf8")).includes(anchor);
    })
    .map((link) => `${relative(root, page.path)}: ${link}`);
}

const pagesIn = (folder: string) => pages.filter(({ path }) => path.startsWith(join(root, folder) + sep));

/** Code counts too. A token with no letter or digit, such as a table's rule, is not a word. */
const countWords = (pages: Page[]) =>
  pages.flatMap(({ text }) => text.split(/\s+/)).filter((token) => /[\p{L}\p{N}]/u.test(token)).length;

const sample = (name: string, ...parts: string[]) => ({ path: join(root, "docs", name), text: parts.join("\n") });
const fenced = (code: string) => "```ts\n" + code + "\n```";

it("compiles every TypeScript block, and every `@example` of the source", () => {
  expect(examples.flatMap(blocksOf).length).toBeGreaterThanOrEqual(10);
  expect(pages.flatMap(blocksOf).length).toBeGreaterThan(0);
  expect(compileErrors([...pages, ...examples])).toEqual([]);
});

it("compiles every block of TSX", () => {
  const wrong = sample("a.md", "```tsx", "export const page = <p hidden={3} />;", "```");
  expect(compileErrors([...pages, wrong], true)).toEqual([expect.stringContaining("docs/a.md:2: Type 'number'")]);
});

it("has no broken relative link", () => {
  expect(pages.flatMap(brokenLinks)).toEqual([]);
});

it("sends its reader only to files of the package that the tarball has", () => {
  const { files } = JSON.parse(readFileSync(join(root, "package.json"), "utf8")) as { files: string[] };
  const named = pages.flatMap(({ text }) => text.match(/(?<=node_modules\/stateline\/)[\w./-]*\w/g) ?? []);
  expect(named).toContain("deploy/namespace.sh");
  expect(named.filter((path) => !files.some((file) => `${path}/`.startsWith(`${file}/`)))).toEqual([]);
});

it("keeps the guide to ten pages and 12,000 words, and all of docs/ under 40,000 words", () => {
  expect(pagesIn("docs/guide").length).toBeLessThanOrEqual(10);
  expect(countWords(pagesIn("docs/guide"))).toBeLessThanOrEqual(12_000);
  expect(countWords(pagesIn("docs/reference"))).toBeGreaterThan(0);
  expect(countWords(pagesIn("docs"))).toBeLessThan(40_000);
});

it("counts the words of tables and code, but not their marks", () => {
  expect(countWords([sample("a.md", "# Größe", "| `a` | 10 |", "| --- | --- |", fenced("let b = [];"))])).toBe(6);
});

it("reports a wrong block by its line, and keeps a named block to its own page", () => {
  const use = fenced('import { count } from "./count.js";\nconst text: string = count;');
  expect(
    compileErrors([sample("a.md", fenced("// count.ts\nexport const count = 1;"), use), sample("b.md", use)]),
  ).toEqual([
    "docs/a.md:7: Type 'number' is not assignable to type 'string'.",
    expect.stringContaining("docs/b.md:2: Cannot find module './count.js'"),
  ]);
});

it("lets a page of the guide import the latest block of a name from the pages before it", () => {
  const count = (value: string) => fenced(`// count.ts\nexport const count = ${value};`);
  const use = fenced('import { count } from "./count.js";\nexport const text: string = count;');
  const guide = [use, count("1"), count('"one"'), use, count("1")].map((text, index) =>
    sample(`guide/${index}.md`, text),
  );
  expect(compileErrors(guide)).toEqual([expect.stringContaining("docs/guide/0.md:2: Cannot find module './count.js'")]);
});

it("reports a missing file and a missing heading", () => {
  const page = sample("a.md", "# A `b`", "[1](../LICENSE) [2](gone.md) [3](#a-b) [4](#gone) [5](https://example.com)");
  expect(brokenLinks(page)).toEqual(["docs/a.md: gone.md", "docs/a.md: #gone"]);
});
