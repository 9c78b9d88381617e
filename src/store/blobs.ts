/** Files by key. A key is `FOLDER/NAME`. */
export interface Blobs {
  /** Where they are, for messages. */
  place: string;
  put(key: string, content: Uint8Array, signal?: AbortSignal): Promise<void>;
  /** Undefined where there is none. */
  get(key: string, signal?: AbortSignal): Promise<Uint8Array | undefined>;
  folders(): AsyncIterable<string>;
  list(folder: string): Promise<{ key: string; size: number; writtenAt: number }[]>;
  delete(key: string): Promise<void>;
}
