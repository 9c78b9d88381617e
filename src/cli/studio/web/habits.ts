// What holds for every control of the page.
import type { KeyboardEvent } from "react";

/** The first click may have put another button in its place, or the same one for another approval. */
export function ignoreSecondClicks(): void {
  function filter(event: MouseEvent): void {
    if (event.detail < 2 || !(event.target instanceof Element && event.target.closest("button"))) return;
    event.preventDefault();
    event.stopPropagation();
  }
  addEventListener("click", filter, { capture: true });
}

/** When the control that has the focus is removed, the focus goes to the message box, or else to the run's panel. */
export function keepFocus(): void {
  let focused: Element | undefined;
  addEventListener("focusin", ({ target }) => (focused = target as Element));
  addEventListener("focusout", ({ target, relatedTarget }) => {
    // One that is still there was left on purpose.
    if (!relatedTarget) setTimeout(() => focused === target && focused?.isConnected && (focused = undefined));
  });
  new MutationObserver(() => {
    if (!focused || focused.isConnected || document.activeElement !== document.body) return;
    const find = (selector: string): HTMLElement | null => document.querySelector(selector);
    (find("main > .composer [name=text]") ?? find("main"))?.focus({ preventScroll: true });
  }).observe(document.body, { childList: true, subtree: true });
}

/** For a list that is one tab stop: the arrow keys move among the first controls of its items. */
export function moveByArrows(event: KeyboardEvent<HTMLElement>): void {
  const items = [...event.currentTarget.querySelectorAll<HTMLElement>(":scope > li > :first-child")];
  const index = items.indexOf(event.target as HTMLElement);
  const to = { ArrowUp: index - 1, ArrowDown: index + 1, Home: 0, End: items.length - 1 }[event.key];
  if (index < 0 || to === undefined) return;
  event.preventDefault();
  items[to]?.focus();
}
