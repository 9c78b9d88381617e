import type { MeterProvider, TracerProvider } from "@opentelemetry/api";

export interface TelemetryOptions {
  /** OpenTelemetry's global one if left out. */
  tracerProvider?: TracerProvider;
  /** OpenTelemetry's global one if left out. Register that before the worker is made. */
  meterProvider?: MeterProvider;
  /** Takes one record for each trace event. `true` prints them as lines of JSON on standard output. */
  log?: boolean | ((record: LogRecord) => void);
  /** Includes what people, models and tools said: messages, arguments, results and the text of errors. */
  content?: boolean;
  /** For `gen_ai.provider.name`, such as "openai". */
  provider?: string;
}

/** The other fields are those of the trace event. */
export interface LogRecord {
  time: string;
  level: "info" | "warn" | "error";
  /** The trace event's type. */
  event: string;
  run: string;
  agent: string;
  state: string;
  seq: number;
  trace_id: string;
  span_id: string;
  [field: string]: unknown;
}
