import { MeterProvider, MetricReader } from "@opentelemetry/sdk-metrics";
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-base";
import type { LogRecord, TelemetryOptions } from "stateline/worker";
import { until } from "../support/rig.js";

class Reader extends MetricReader {
  protected override async onShutdown() {}
  protected override async onForceFlush() {}
}

/** What one backend receives, from any number of workers. */
export function backend(more: TelemetryOptions = {}) {
  const [exporter, reader, logs] = [new InMemorySpanExporter(), new Reader(), [] as LogRecord[]];
  const telemetry = {
    tracerProvider: new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }),
    meterProvider: new MeterProvider({ readers: [reader] }),
    log: (record: LogRecord) => void logs.push(record),
    ...more,
  };
  const spans = () => exporter.getFinishedSpans();
  return {
    ...{ telemetry, logs, spans },
    ended: () => until(() => spans().some(({ name }) => name === "invoke_agent claim")),
    everything: () => JSON.stringify([logs, spans().map(({ name, attributes, status }) => [name, attributes, status])]),
    async points(name: string) {
      const { metrics } = (await reader.collect()).resourceMetrics.scopeMetrics[0]!;
      return metrics.find(({ descriptor }) => descriptor.name === name)?.dataPoints ?? [];
    },
  };
}
