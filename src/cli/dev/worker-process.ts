// The worker of `stateline dev`. It has a process of its own, so that a reload leaves nothing of the old code.
import { once } from "node:events";
import { resolve } from "node:path";
import type { WorkflowBundle } from "@temporalio/worker";
import { z } from "zod";
import { connect } from "../../client.js";
import { check, type Agent } from "../../index.js";
import { nameOfEntry } from "../../interfaces/model.js";
import { definitionOf } from "../../machine/definition/definition.js";
import type { Schema } from "../../machine/definition/types/contract.js";
import { mapValues, own, type Fields } from "../../util/json.js";
import { bundleAgents, createWorker, folderStore, type WorkerOptions } from "../../worker.js";
import { withEncodedFailures } from "../../worker/converter.js";
import { checkedAgents } from "../../worker/setup.js";
import { ownFilesOf } from "../../worker/stamp.js";
import { filesNamedIn, withPlace } from "../places.js";
import { loadProject, withLocalModel, withSetupAdvice } from "../project.js";
import { quietRuntime } from "../runtime.js";
import { studioApi } from "../studio/api.js";
import { noteFiles, shareModules } from "./imports.js";
import { errorOf, failureOf, type AgentInfo, type FromWorker, type Launch, type ToWorker } from "./messages.js";
import { carryRuns } from "./open-runs.js";

function tell(message: FromWorker): Promise<unknown> {
  return new Promise((sent) => process.send!(message, sent));
}

function describe(agent: Agent): AgentInfo {
  const { name, input, memo, events = {} } = agent.contract;
  const json = (schema: Schema): Fields => z.toJSONSchema(schema, { io: "input", unrepresentable: "any" });
  const states = Object.keys(definitionOf(agent).states);
  return { name, states, input: json(input), memo: memo && json(memo), events: mapValues(events, json) };
}

/** `dev` bundles more quickly, but it has none of the user's code, which a bundler's options and a team's workflows need. */
async function bundleOf(options: WorkerOptions): Promise<WorkflowBundle> {
  const { agents, workflows, temporal = {} } = options;
  if (workflows || temporal.bundlerOptions) return bundleAgents(options);
  await checkedAgents(agents);
  const { payloadConverterPath, failureConverterPath } = withEncodedFailures(temporal.dataConverter) ?? {};
  const dataConverter = { payloadConverterPath, failureConverterPath };
  const interceptors = { workflowModules: temporal.interceptors?.workflowModules };
  const answer = once(process, "message") as Promise<[ToWorker & { type: "bundled" }]>;
  await tell({ type: "bundle", request: { agents: agents.href, dataConverter, interceptors } });
  const [{ code, error }] = await answer;
  if (error) throw errorOf(error);
  return { code: code! };
}

async function serve({ module, setup, local, blobs, address, namespace, ...launch }: Launch): Promise<void> {
  await shareModules(module);
  const imported = await loadProject(module, setup).finally(() => files.push(...notedFiles()));
  const project = await withLocalModel(imported, local);
  const { agents } = project;
  const problems = agents.flatMap((agent) => check(agent).map((it) => ({ ...it, agent: agent.contract.name })));
  await tell({ type: "checked", problems });
  await quietRuntime();

  const taskQueue = launch.taskQueue ?? project.options.taskQueue;
  const options = { store: folderStore(blobs), ...project.options, address, namespace, taskQueue };
  const bundle = await bundleOf(options);
  const worker = await createWorker({ ...options, bundle }).catch((error: unknown) => {
    throw withSetupAdvice(error, project);
  });
  const { store, bus, temporal: { dataConverter } = {} } = options;
  const client = await connect({
    address,
    namespace,
    taskQueue,
    store,
    bus,
    temporal: { dataConverter },
    timeout: "30s",
  });
  const api: Record<string, (args: never) => Promise<unknown>> = studioApi(client, agents, options.models);

  const served = new Promise<void>((done, fail) => {
    process.on("message", (message: ToWorker) => {
      if (message.type === "call") return void answer(message);
      if (message.type === "stop") worker.shutdown();
      worker.run().then(done, fail);
      if (message.type === "serve" && message.isReload) tellOfRuns().catch(() => undefined);
    });
  });
  async function tellOfRuns(): Promise<void> {
    for await (const runs of carryRuns(client, agents)) await tell({ type: "carried", runs });
  }
  async function answer({ id, name, args }: ToWorker & { type: "call" }): Promise<void> {
    try {
      const method = own(api, name) ?? (() => Promise.reject(new Error("The studio has no such call.")));
      await tell({ type: "result", id, value: await method(args as never) });
    } catch (error) {
      await tell({ type: "result", id, error: failureOf(error) });
    }
  }

  files.push(resolve(module), resolve(project.setup ?? module), ...ownFilesOf(bundle, options));
  const models = Object.entries(options.models ?? {}).map(([key, model]) => `${key}: ${nameOfEntry(model)}`);
  await tell({
    type: "loaded",
    loaded: { agents: agents.map(describe), models, setup: project.setup, taskQueue },
    files,
  });
  await served;
}

// The terminal sends Ctrl-C here too, but it is `dev` that says when to stop.
for (const signal of ["SIGINT", "SIGHUP"]) process.on(signal, () => undefined);
process.on("disconnect", () => process.exit(1));
const notedFiles = noteFiles();
const files: string[] = [];
// All up to here is done ahead of the save.
await once(process, "message");
await serve(JSON.parse(process.argv[2]!) as Launch).catch((error: unknown) =>
  tell({ type: "failed", error: failureOf(withPlace(error)), files: [...files, ...filesNamedIn(error)] }),
);
process.exit();
