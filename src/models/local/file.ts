// Finds a model's GGUF file: on this machine, or on Hugging Face.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";
import { Presets, SingleBar } from "cli-progress";
import type * as Llama from "node-llama-cpp";
import { ModelError } from "../../interfaces/model.js";
import { describeError, redactor, safeMessage } from "../../util/secrets.js";

const REPOSITORY = /^(hf:)?\w[\w.-]*\/[\w.-]+(:[\w.-]+|\/.+\.gguf)?$/i;

/** The name on Hugging Face, as the library takes it; undefined for a path. Only "hf:" can name a file there. */
function uriOf(model: string): string | undefined {
  if (model.startsWith("hf:")) return model;
  return REPOSITORY.test(model) && !/\.gguf$/i.test(model) && !existsSync(model) ? `hf:${model}` : undefined;
}

export async function fileOf(library: typeof Llama, model: string): Promise<string> {
  const uri = uriOf(model);
  if (uri !== undefined) return download(library, uri);
  if (existsSync(model)) return resolve(model);
  const remedy = 'Give the path of a GGUF file, or a name on Hugging Face such as "hf:owner/repository:Q4_K_M".';
  throw new ModelError("setup", `There is no file ${isAbsolute(model) ? model : resolve(model)}. ${remedy}`);
}

/** A file that has been downloaded before is found without the network. */
async function download(library: typeof Llama, uri: string): Promise<string> {
  const directory = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "stateline", "models");
  const format = "Downloading {name} {bar} {percentage}% of {total} MB, {eta_formatted} left";
  const bar = new SingleBar({ format, noTTYOutput: true, notTTYSchedule: 10_000 }, Presets.shades_classic);
  const onProgress = ({ totalSize, downloadedSize }: { totalSize: number; downloadedSize: number }): void => {
    if (!bar.isActive) bar.start(Math.ceil(totalSize / 1e6), 0, { name: uri });
    bar.update(Math.ceil(downloadedSize / 1e6));
  };
  try {
    return await library.resolveModelFile(uri, { directory, cli: false, onProgress });
  } catch (error) {
    // A download's address is signed, and its query is as good as a password.
    const cause = safeMessage(describeError(error).replace(/\?\S+/g, ""), redactor([process.env.HF_TOKEN ?? ""]));
    const remedy = "Check the name and the network, set HF_TOKEN for a gated model, or give the path of a GGUF file.";
    throw new ModelError("setup", `${uri} could not be downloaded (${cause}). ${remedy}`);
  } finally {
    bar.stop();
  }
}
