// Vitest undoes stubs before each test, which is too late for the `beforeAll` of the next file in a shared process.
import { afterAll, vi } from "vitest";

afterAll(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});
