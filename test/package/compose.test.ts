// No container starts here. This holds the file to its promises, and runs the one script that needs no image.
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { delimiter, dirname } from "node:path";
import { promisify } from "node:util";
import { Connection } from "@temporalio/client";
import { expect, inject, it } from "vitest";
import { parse } from "yaml";
import { temporalBinary } from "../../src/testing/temporal-binary.js";
import { inRepo } from "../cli/cli.js";

const compose = parse(readFileSync(inRepo("docker-compose.yml"), "utf8"), { merge: true });
const services = Object.values<{ image?: string; ports?: string[] }>(compose.services);

it("publishes ports on loopback only", () => {
  const hosts = services.flatMap(({ ports = [] }) => ports.map((port) => port.split(":")[0]));
  expect(hosts).toEqual(["127.0.0.1", "127.0.0.1"]);
});

it("pins every image to a release", () => {
  const base = /^FROM (\S+)/m.exec(readFileSync(inRepo("Dockerfile"), "utf8"))![1];
  for (const image of [base, ...services.flatMap(({ image }) => image ?? [])]) expect(image).toMatch(/:\d+\.\d+/);
});

it("creates the namespace with its search attributes, and may do so again", async () => {
  const [address, namespace] = [inject("address"), `compose-${Date.now()}`];
  const PATH = dirname(await temporalBinary()) + delimiter + process.env.PATH;
  const env = { PATH, HOME: process.env.HOME, TEMPORAL_ADDRESS: address, TEMPORAL_NAMESPACE: namespace };
  await promisify(execFile)("sh", [inRepo("deploy/namespace.sh")], { env });
  await promisify(execFile)("sh", [inRepo("deploy/namespace.sh")], { env });

  const connection = await Connection.connect({ address });
  const { customAttributes } = await connection.operatorService.listSearchAttributes({ namespace });
  await connection.close();
  expect(Object.keys(customAttributes)).toEqual(expect.arrayContaining(["AgentState", "AgentWaiting"]));
});

it("says at once that the script lacks the temporal command", async () => {
  const ran = promisify(execFile)("/bin/sh", [inRepo("deploy/namespace.sh")], { env: { PATH: inRepo("deploy") } });
  await expect(ran).rejects.toMatchObject({ code: 1, stderr: expect.stringContaining("needs the temporal command") });
});
