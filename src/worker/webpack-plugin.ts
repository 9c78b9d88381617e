// Reads what webpack has taken in, and has the last word on the bundle.
import type { WebpackConfig } from "./webpack.js";

export type Plugin = Extract<NonNullable<WebpackConfig["plugins"]>[number], (...args: never[]) => void>;
type Compilation = ReturnType<Parameters<Plugin>[0]["newCompilation"]>;
type Module = Compilation["modules"] extends Set<infer M> ? M : never;

interface Steps {
  /** Gets the whole code, with its source map. */
  edit(code: string, compilation: Compilation): string;
  /** The bundler rejects with what this rejects with. */
  verify(compilation: Compilation): Promise<void>;
  close(): void;
}

export function finisher(steps: Steps): Plugin {
  return ({ hooks, webpack }) => {
    hooks.thisCompilation.tap("stateline", (compilation) => {
      const last = { name: "stateline", stage: webpack.Compilation.PROCESS_ASSETS_STAGE_REPORT };
      compilation.hooks.processAssets.tap(last, (assets) => {
        const [name] = Object.keys(assets);
        if (name === undefined) return;
        const code = steps.edit(assets[name]!.source().toString(), compilation);
        compilation.updateAsset(name, new webpack.sources.RawSource(code));
      });
    });
    hooks.emit.tapPromise("stateline", (compilation) => steps.verify(compilation));
    hooks.shutdown.tap("stateline", () => steps.close());
  };
}

/** The files that `root` imports, at any depth. With no root, all that the bundle has. */
export function filesUnder(compilation: Compilation, root: string | undefined): string[] {
  const found = new Set(root === undefined ? compilation.modules : modulesAt(compilation, root));
  for (const module of found)
    for (const { module: next } of compilation.moduleGraph.getOutgoingConnections(module)) if (next) found.add(next);
  return [...found].flatMap((module) => module.nameForCondition() ?? []);
}

/** The names that `from` gets by requiring `request`, as far as the module's syntax shows them. */
export function exportsOf(compilation: Compilation, from: string, request: string): string[] {
  const { moduleGraph } = compilation;
  return modulesAt(compilation, from)
    .flatMap((module) => [...moduleGraph.getOutgoingConnections(module)])
    .filter(({ dependency }) => dependency && "request" in dependency && dependency.request === request)
    .map(({ module }) => module && moduleGraph.getProvidedExports(module))
    .flatMap((names) => (Array.isArray(names) ? names : []));
}

function modulesAt({ modules }: Compilation, file: string): Module[] {
  return [...modules].filter((module) => module.nameForCondition() === file);
}
