// Reads a payload that came from Temporal's raw service, as the SDK would have.
import { StorageDriverClaim, type Payload, type SerializationContext } from "@temporalio/common";
import type { temporal } from "@temporalio/proto";
import { NO_LIMITER } from "../store/files.js";
import { codedError } from "../util/errors.js";
import { quote } from "../util/text.js";
import type { Link } from "./link.js";

const REFERENCE = "temporal.api.sdk.v1.ExternalStorageReference";

/** A codec may take its key from the `context`. */
export async function valueOf<T>(link: Link, given: Payload, context: SerializationContext): Promise<T> {
  return valueIn(link, await decoded(link, given, context), context);
}

/** Out of the store, and through the codecs. */
export async function decoded(link: Link, given: Payload, context: SerializationContext): Promise<Payload> {
  const { payloadCodecs } = link.temporal.options.loadedDataConverter;
  let payload = textOf(given.metadata?.messageType) === REFERENCE ? await retrieve(link, given) : given;
  for (const codec of payloadCodecs.toReversed()) payload = (await codec.decode([payload], context))[0]!;
  return payload;
}

export function valueIn<T>(link: Link, payload: Payload, context: SerializationContext): T {
  return link.temporal.options.loadedDataConverter.payloadConverter.fromPayload<T>(payload, context);
}

async function retrieve(link: Link, reference: Payload): Promise<Payload> {
  const { driverName, claimData } = JSON.parse(textOf(reference.data)) as temporal.api.sdk.v1.ExternalStorageReference;
  const driver = link.temporal.options.dataConverter.externalStorage?.getDriver(driverName);
  if (!driver)
    throw codedError("store-failed", `A value is in the store ${quote(driverName)}. Give the client that \`store\`.`);
  return (await driver.retrieve({ limiter: NO_LIMITER }, [new StorageDriverClaim(claimData)]))[0]!;
}

function textOf(bytes: Uint8Array | null | undefined): string {
  return Buffer.from(bytes ?? []).toString();
}
