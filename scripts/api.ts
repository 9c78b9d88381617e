// Writes the public API into api/. With --check it writes nothing there, and fails if that is out of date.
import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { Extractor, ExtractorConfig, ExtractorLogLevel } from "@microsoft/api-extractor";
import type { Command, Option } from "commander";
import { createProgram } from "../src/cli/program.js";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
// Inside the checkout, so that the declarations find its packages.
const SCRATCH = `.stateline/api-${process.pid}`;
const FRESH = `${SCRATCH}/api`;

/** Each entry point of package.json: a name for it, and its path within src/ without an ending. */
function entryPoints(): { name: string; path: string }[] {
  const { exports } = JSON.parse(readFileSync("package.json", "utf8"));
  return Object.keys(exports)
    .filter((key) => key !== "./package.json")
    .map((key) => ({
      name: `stateline${key.slice(1).replaceAll("/", "_")}`,
      path: (exports[key].types ?? exports[key].default.types).replace(/^\.\/dist\/|\.d\.ts$/g, ""),
    }));
}

/** One report for all entry points, each as a namespace, so that a type which they share is shown once. */
function reportTypes(): void {
  const entries = entryPoints();
  // Declarations only name the types of these packages, and reading them would take most of the time.
  writeFileSync(`${SCRATCH}/unread.d.ts`, "export {};\n");
  const paths = { "@*": ["./unread.d.ts"], "openai*": ["./unread.d.ts"] };
  const tsconfig = {
    extends: resolve("tsconfig.build.json"),
    compilerOptions: {
      emitDeclarationOnly: true,
      removeComments: true,
      stableTypeOrdering: true,
      outDir: "types",
      paths,
    },
    include: entries.map(({ path }) => resolve(`src/${path}.ts`)),
  };
  writeFileSync(`${SCRATCH}/tsconfig.json`, JSON.stringify(tsconfig));
  const tsc = createRequire(import.meta.url).resolve("typescript/bin/tsc");
  execFileSync(process.execPath, [tsc, "-p", SCRATCH], { stdio: "inherit" });

  const all = resolve(`${SCRATCH}/types/all.d.ts`);
  const source = entries.map(({ name, path }) => `import * as ${name} from "./${path}.js";\nexport { ${name} };\n`);
  writeFileSync(all, source.join(""));
  const quiet = { logLevel: ExtractorLogLevel.None, addToApiReportFile: false };
  const config = ExtractorConfig.prepare({
    configObjectFullPath: undefined,
    packageJsonFullPath: resolve("package.json"),
    configObject: {
      projectFolder: resolve("."),
      mainEntryPointFilePath: all,
      newlineKind: "lf",
      compiler: {
        overrideTsconfig: {
          compilerOptions: { module: "nodenext", lib: ["es2023"], types: ["node"], strict: true, skipLibCheck: true },
          files: [all],
        },
      },
      apiReport: {
        enabled: true,
        includeForgottenExports: true,
        reportFileName: "stateline",
        reportFolder: resolve(FRESH),
        reportTempFolder: resolve(SCRATCH),
      },
      messages: {
        compilerMessageReporting: { default: { logLevel: ExtractorLogLevel.Error } },
        extractorMessageReporting: { default: quiet },
      },
    },
  });
  const { succeeded } = Extractor.invoke(config, {
    localBuild: true,
    messageCallback: (message) => void (message.handled = message.logLevel !== ExtractorLogLevel.Error),
  });
  if (!succeeded) throw new Error("API Extractor could not read the declarations.");

  // Comments were left out, so that only a change of signature shows. That makes these marks mean nothing.
  const path = `${FRESH}/stateline.api.md`;
  const report = readFileSync(path, "utf8").replace(/^ *\/\/ (@public|\(undocumented\)|\(No @package).*\n/gm, "");
  const loose = report.split("\n").filter((line) => /\bany\b/.test(line.replace(/"[^"]*"/g, "")));
  if (loose.length > 0) throw new Error(`The public API holds \`any\`. Give these a type:\n${loose.join("\n")}`);
  writeFileSync(path, report);
}

function describeOption({ flags, mandatory, argChoices, defaultValue }: Option): string {
  const notes = [
    mandatory && "required",
    argChoices?.join("|"),
    defaultValue !== undefined && `default ${JSON.stringify(defaultValue)}`,
  ].filter(Boolean);
  return `  ${flags}${notes.length > 0 ? ` (${notes.join("; ")})` : ""}`;
}

function describeCommand(command: Command, parents: string[] = []): string[] {
  const words = [...parents, command.name()];
  const args = command.registeredArguments.map((argument) => {
    const name = argument.name() + (argument.variadic ? "..." : "");
    const usual = argument.defaultValue === undefined ? "" : `=${argument.defaultValue}`;
    return argument.required ? `<${name}>` : `[${name}${usual}]`;
  });
  return [
    [[...words, ...args].join(" "), ...command.options.map(describeOption).sort()].join("\n"),
    ...command.commands.flatMap((child) => describeCommand(child, words)).sort(),
  ];
}

mkdirSync(FRESH, { recursive: true });
try {
  reportTypes();
  writeFileSync(`${FRESH}/commands.txt`, `${describeCommand(createProgram()).join("\n\n")}\n`);
  if (!process.argv.includes("--check")) cpSync(FRESH, "api", { recursive: true });
  else if (spawnSync("git", ["--no-pager", "diff", "--no-index", "api", FRESH], { stdio: "inherit" }).status !== 0) {
    console.error("The public API differs from api/. If that is meant and breaks no user, run `npm run api`.");
    process.exitCode = 1;
  }
} finally {
  rmSync(SCRATCH, { recursive: true, force: true });
}
