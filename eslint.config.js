import { dirname, relative, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import { createNodeResolver, importX } from "eslint-plugin-import-x";
import tseslint from "typescript-eslint";

const root = dirname(fileURLToPath(import.meta.url));

/**
 * What each layer of src/ may import beside itself. A layer is a folder, with the entry point of the same name.
 * `layers` and `types` (type-only imports) name layers or files;
 * `packages` matches the packages allowed, `not` those refused.
 */
const PURE = ["util", "interfaces", "machine"];
const NO_TEMPORAL = /^@temporalio\//;
const LAYERS = {
  util: { layers: [], not: NO_TEMPORAL },
  interfaces: { layers: ["util"], not: NO_TEMPORAL },
  machine: { layers: ["util", "interfaces"], packages: /^(zod|chrono-node|n2words|@noble\/hashes)($|\/)/ },
  index: { layers: ["machine"], types: ["interfaces"], packages: /^zod($|\/)/ },
  present: { layers: PURE, not: NO_TEMPORAL },
  models: { layers: ["util", "interfaces"], not: NO_TEMPORAL },
  mcp: { layers: ["util", "interfaces"], not: NO_TEMPORAL },
  store: { layers: ["util", "interfaces"], not: /^@temporalio\/(?!common)/ },
  bus: { layers: ["util", "interfaces"], types: ["machine"], not: /^@temporalio\/(?!common)/ },
  runtime: { layers: [...PURE, "mcp"], not: NO_TEMPORAL },
  workflows: {
    layers: [...PURE, "runtime", "present"],
    types: ["activities"],
    packages: /^(zod|fflate|@temporalio\/(workflow|common))($|\/)/,
  },
  workflow: { layers: ["workflows"] },
  activities: { layers: [...PURE, "runtime"], types: ["bus"], not: /^@temporalio\/(worker|workflow)($|\/)/ },
  client: {
    layers: [...PURE, "runtime", "store", "bus"],
    types: ["present", "activities"],
    not: /^@temporalio\/(worker|testing|activity|core-bridge)($|\/)/,
  },
  worker: {
    layers: [...PURE, "runtime", "store", "bus", "workflows", "activities", "models", "mcp", "client", "observe"],
  },
  http: { layers: PURE, types: ["client"], not: NO_TEMPORAL },
  // It runs in a browser.
  react: { layers: ["util"], types: ["machine", "http"], packages: /^(react|ai|@ai-sdk\/react)$/ },
  testing: { layers: [...PURE, "runtime", "index", "worker", "client"], types: ["activities", "store"] },
  cli: {
    layers: [
      ...PURE,
      "present",
      "store",
      "index",
      "worker",
      "client",
      "mcp",
      "http",
      "testing",
      "capsule",
      "react/outbox",
    ],
  },
};
/** Any other entry point is an add-on, which stands on the main ones. */
const ADD_ON = { layers: [...PURE, "index", "worker", "client"] };

/** The layer that holds a path; undefined outside src/. */
function layerOf(path) {
  const [top, name] = relative(root, path).split(sep);
  return top === "src" ? name?.replace(/\.[jt]s$/, "") : undefined;
}

/** Why `file` may not import `source`, or undefined. */
function objection(file, source, typeOnly) {
  const from = layerOf(file);
  const local = source.startsWith(".");
  const to = local ? layerOf(resolve(dirname(file), source)) : undefined;
  if (!from) return to && 'Examples use the public API: import "stateline" or "stateline/…", never src/.';
  const { layers, types = [], packages = /./, not } = LAYERS[from] ?? ADD_ON;
  if (/^stateline($|\/)/.test(source)) return "Inside src/, import by a relative path.";
  if (!local) return packages.test(source) && !not?.test(source) ? undefined : `${from} may not import ${source}.`;
  const names = (name) => name === to || (source.endsWith(`/${name}.js`) && name.startsWith(`${to}/`));
  if ([from, ...layers, ...(typeOnly ? types : [])].some(names)) return undefined;
  return `${from} may not import ${to ?? source}. It may import: ${layers.join(", ") || "no other layer"}.`;
}

const layers = {
  meta: { type: "problem", schema: [] },
  create(context) {
    function check(node) {
      if (typeof node.source?.value !== "string") return;
      const typeOnly = node.importKind === "type" || node.exportKind === "type" || node.type === "TSImportType";
      const message = objection(context.filename, node.source.value, typeOnly);
      if (message) context.report({ node: node.source, message });
    }
    return { "ImportDeclaration, ImportExpression, TSImportType, ExportNamedDeclaration, ExportAllDeclaration": check };
  },
};

export default defineConfig(
  { ignores: ["**/dist/", "**/.stateline/"] },
  js.configs.recommended,
  tseslint.configs.recommended,
  {
    languageOptions: { globals: Object.fromEntries(Object.getOwnPropertyNames(globalThis).map((n) => [n, false])) },
    rules: {
      eqeqeq: ["error", "smart"],
      "@typescript-eslint/no-unused-vars": [
        "error",
        { argsIgnorePattern: "^_", varsIgnorePattern: "^_", ignoreRestSiblings: true },
      ],
      // `{}` is how a conditional type adds nothing to an intersection.
      "@typescript-eslint/no-empty-object-type": ["error", { allowObjectTypes: "always" }],
    },
  },
  {
    files: ["**/*.cjs"],
    languageOptions: { sourceType: "commonjs" },
    rules: { "@typescript-eslint/no-require-imports": "off" },
  },
  {
    files: ["src/**/*.{ts,tsx}"],
    rules: { "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }] },
  },
  {
    files: ["src/**/*.{ts,tsx}", "examples/**/*.{ts,tsx,js,mjs}"],
    plugins: { stateline: { rules: { layers } } },
    rules: { "stateline/layers": "error" },
  },
  {
    files: ["src/machine/**/*.ts"],
    plugins: { "import-x": importX },
    settings: {
      "import-x/extensions": [".ts"],
      "import-x/resolver-next": [createNodeResolver({ extensionAlias: { ".js": [".ts", ".js"] } })],
    },
    rules: {
      "import-x/no-cycle": ["error", { ignoreExternal: true }],
      "import-x/no-self-import": "error",
      // `import { type A }` and `export { type A } from` still load their module, yet `no-cycle` passes them.
      "@typescript-eslint/no-import-type-side-effects": "error",
      "no-restricted-syntax": [
        "error",
        {
          selector: 'ExportNamedDeclaration[source][exportKind="value"]:not(:has(ExportSpecifier[exportKind="value"]))',
          message: "Write `export type { … }`, which loads nothing at run time.",
        },
      ],
    },
  },
);
