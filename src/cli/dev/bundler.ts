// Bundles the agents for each worker of `stateline dev`. It runs in `dev`'s own process, which outlives the workers, so a save
// finds webpack loaded, and builds only the modules that have changed. None of the user's code runs here.
import type { WorkflowBundle } from "@temporalio/worker";
import { bundleFor } from "../../worker/create.js";
import type { WebpackConfig } from "../../worker/webpack.js";
import type { Plugin } from "../../worker/webpack-plugin.js";
import type { BundleRequest } from "./messages.js";

interface Entry {
  etag?: string;
  data: object;
  /** The number of the latest bundle that used it. */
  usedIn: number;
}

/** Enough that code which fails to bundle a few times does not empty the cache. */
const KEPT_BUNDLES = 3;

export class Bundler {
  private readonly cache = new Map<string, Entry>();
  private bundles = 0;
  private queue: Promise<unknown> = Promise.resolve();

  /** One at a time, since they share their modules. */
  bundle({ agents, ...temporal }: BundleRequest): Promise<WorkflowBundle> {
    const webpackConfigHook = (config: WebpackConfig): WebpackConfig => ({
      ...config,
      // The cache on disk serves only the next start of `dev`.
      ...(this.bundles > 0 && { cache: { type: "memory" } }),
      plugins: [...(config.plugins ?? []), this.keeper],
    });
    const made = this.queue.then(async () => {
      const options = { agents: new URL(agents), temporal: { ...temporal, bundlerOptions: { webpackConfigHook } } };
      const bundle = await bundleFor(options, []);
      this.bundles++;
      for (const [name, { usedIn }] of this.cache) if (usedIn < this.bundles - KEPT_BUNDLES) this.cache.delete(name);
      return bundle;
    });
    this.queue = made.catch(() => undefined);
    return made;
  }

  /** Temporal makes a compiler for each bundle, and webpack's own cache ends with its compiler. */
  private readonly keeper: Plugin = ({ cache: { hooks }, webpack }) => {
    const tap = { name: "stateline dev", stage: webpack.Cache.STAGE_MEMORY };
    const keep = (name: string, etag: { toString(): string } | null, data: unknown): void =>
      void this.cache.set(name, { etag: etag?.toString(), data: data as object, usedIn: this.bundles });
    hooks.store.tap(tap, keep);
    hooks.get.tap(tap, (name, etag, onFound) => {
      const entry = this.cache.get(name);
      if (entry && entry.etag === etag?.toString()) return Object.assign(entry, { usedIn: this.bundles }).data;
      onFound.push((data, done) => (data != null && keep(name, etag, data), done()));
      return undefined;
    });
  };
}
