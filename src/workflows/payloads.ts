// The workflow's payload converter. The SDK's own throws on a payload that it cannot read, which would fail the
// workflow task for ever. This one hands over a value that no schema accepts, so the input is refused like any other.
import { defaultPayloadConverter, type Payload, type PayloadConverter } from "@temporalio/common";

class UnreadablePayload {}

export const payloadConverter: PayloadConverter = {
  toPayload: (value) => defaultPayloadConverter.toPayload(value),
  fromPayload<T>(payload: Payload): T {
    try {
      return defaultPayloadConverter.fromPayload<T>(payload);
    } catch {
      return new UnreadablePayload() as T;
    }
  },
};
