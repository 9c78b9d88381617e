// Reaches files of Temporal's SDK that its packages do not export, for tests of what Stateline assumes of them.
import { createRequire } from "node:module";
import { dirname, join } from "node:path";

const require = createRequire(import.meta.url);

export const sdkFile = (name: string, file: string) => join(dirname(require.resolve(`@temporalio/${name}`)), file);
export const sdkModule = (name: string, file: string) => require(sdkFile(name, file));
