import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

const src = fileURLToPath(new URL("./src", import.meta.url));

export default defineConfig({
  resolve: {
    alias: [
      { find: /^stateline$/, replacement: `${src}/index.ts` },
      { find: /^stateline\/(testing|capsule)$/, replacement: `${src}/$1/index.ts` },
      { find: /^stateline\/(.+)$/, replacement: `${src}/$1.ts` },
    ],
  },
  test: {
    include: ["test/**/*.test.ts", "examples/**/*.test.ts"],
    globalSetup: ["test/support/global-setup.ts"],
    setupFiles: ["test/support/setup.ts"],
    testTimeout: 240_000,
    hookTimeout: 120_000,
    // Loading and warming up the SDK for each file would take a quarter of the time. Tests also wait a lot.
    isolate: false,
    maxWorkers: 3,
    unstubEnvs: true,
    restoreMocks: true,
  },
});
