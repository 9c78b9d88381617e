// Calls the studio's server, and keeps what it says.
import { useContext, useEffect, useState, type DependencyList } from "react";
import type { NewFile } from "../../../index.js";
import type { StudioApi } from "../api.js";
import type { Watch } from "../watch.js";
import { NewsAt } from "./attempt.js";

type Api = StudioApi & { watch(args: Watch["args"]): Promise<Watch["result"]> };

/** A call that got no verdict, and so may have taken effect. */
export class Unanswered extends Error {}
export class Unreachable extends Unanswered {}

export async function post(name: keyof Api, args: object, signal?: AbortSignal): Promise<Response> {
  const init = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(args), signal };
  const response = await fetch(`/api/${name}`, init).catch(() => {
    throw new Unreachable("The studio cannot reach `stateline dev`. Is it still running?");
  });
  if (response.ok) return response;
  const { message } = (await response.json()) as Error;
  throw response.status === 503 ? new Unanswered(message) : new Error(message);
}

export async function call<K extends keyof Api>(
  name: K,
  args: Parameters<Api[K]>[0],
  signal?: AbortSignal,
): Promise<Awaited<ReturnType<Api[K]>>> {
  return (await post(name, args, signal)).json();
}

/** Asks again whenever `keys` change, or there is news after a failure. It keeps the last answer until the next has come. */
export function useLoaded<T>(load: () => Promise<T>, keys: DependencyList): { value?: T; error?: string } {
  const [result, setResult] = useState<{ value?: T; error?: string }>({});
  const newsAt = useContext(NewsAt);
  const [retriedAt, setRetriedAt] = useState(0);
  useEffect(() => void (result.error !== undefined && setRetriedAt(newsAt)), [newsAt]);
  useEffect(() => {
    let isWanted = true;
    load().then(
      (value) => isWanted && setResult({ value }),
      ({ message }: Error) => isWanted && setResult(({ value }) => ({ value, error: message })),
    );
    return () => void (isWanted = false);
  }, [...keys, retriedAt]);
  return result;
}

export function readFile(file: File): Promise<NewFile> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    const mediaType = file.type || "application/octet-stream";
    reader.onload = () => resolve({ data: String(reader.result).split(",")[1] ?? "", mediaType, name: file.name });
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}
