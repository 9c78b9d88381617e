// What a tab remembers through a reload: which claim is open, and what has been typed.
import { useEffect, useState, useSyncExternalStore } from "react";

function onHashChange(listener: () => void) {
  addEventListener("hashchange", listener);
  return () => removeEventListener("hashchange", listener);
}

/** Each claim has an address: its id, after the `#`. */
export function useOpenClaim(): string | undefined {
  return useSyncExternalStore(onHashChange, () => /^#([\w-]+)$/.exec(location.hash)?.[1]);
}

/** A field's text, which outlasts its form. It is undefined until someone has typed. */
export function useTyped(key: string) {
  const [text, setText] = useState(sessionStorage.getItem(key) ?? undefined);
  useEffect(() => {
    if (text !== undefined) sessionStorage.setItem(key, text);
  }, [key, text]);
  return [text, setText] as const;
}
