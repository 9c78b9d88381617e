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
const CAPSULES = ["test/capsule/*.test.ts"];

export default defineConfig({
  test: {
    globalSetup: ["test/support/global-setup.ts"],
    maxWorkers: 3,
    projects: [
      // These start git thousands of times, which is several times quicker from a small process.
      { resolve, test: { ...common, name: "capsule", include: CAPSULES } },
      // These share their processes, so that Temporal's SDK is loaded and warmed up once in each.
      {
        resolve,
        test: {
          ...common,
          name: "main",
          include: ["test/**/*.test.ts", "examples/**/*.test.ts"],
          exclude: CAPSULES,
          setupFiles: ["test/support/runtime.ts"],
          isolate: false,
        },
      },
    ],
  },
});
