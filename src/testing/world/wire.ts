/** What arrives when a value is sent through Temporal. */
export function overWire<T>(value: T): T {
  return value === undefined ? value : (JSON.parse(JSON.stringify(value)) as T);
}
