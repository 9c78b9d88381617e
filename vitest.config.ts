import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

const src = fileURLToPath(new URL("./src", import.meta.url));
const resolve = {
  alias: [
    { find: /^stateline$/, replacement: `${src}/index.ts` },
    { find: /^stateline\/(testing|capsule)$/, replacement: `${src}/$1/index.ts` },
    { find: /^stateline\/(.+)$/, replacement: `${src}/$1.ts` },
  ],
};
const common = { testTimeout: 240_000, hookTimeout: 120_000, unstubEnvs: true, restoreMocks: true };
const UNSTUB = "test/support/unstub.ts";
const CAPSULES = ["test/capsule/*.test.ts"];
/** These need no Temporal server, no bundle and no child process. */
const UNIT = [
  "test/{dialogues,machine,present,util}/**/*.test.ts",
  "test/activities/kept.test.ts",
  "test/cli/text.test.ts",
  "test/gate/orders.test.ts",
  "test/mcp/schemas.test.ts",
  "test/models/{ai-sdk,constrained,credentials,every-provider,refused-files,requests,schemas}.test.ts",
  "test/testing/{cases,changes,compare,simulate,unanswered}.test.ts",
  "test/worker/{keys,limiter}.test.ts",
];

export default defineConfig({
  test: {
    globalSetup: ["test/support/global-setup.ts"],
    maxWorkers: 3,
    projects: [
      { resolve, test: { ...common, name: "unit", include: UNIT, setupFiles: [UNSTUB], isolate: false } },
      // These start git thousands of times, which is several times quicker from a small process.
      { resolve, test: { ...common, name: "capsule", include: CAPSULES } },
      // These share their processes, so that Temporal's SDK is loaded and warmed up once in each.
      {
        resolve,
        test: {
          ...common,
          name: "main",
          include: ["test/**/*.test.ts", "examples/**/*.test.ts"],
          exclude: [...CAPSULES, ...UNIT],
          setupFiles: ["test/support/runtime.ts", UNSTUB],
          isolate: false,
        },
      },
    ],
  },
});
