import { useLayoutEffect, useRef, useState } from "react";
import { randomKey } from "./random";
import { useHash } from "./router";

/** How long a page may take to grow to the height that it had. */
const GROWS_WITHIN_MS = 5000;

/** The ID of the present entry of the browser's history. */
function entry(): string {
  if (!history.state?.id) history.replaceState({ ...history.state, id: randomKey() }, "");
  return history.state.id;
}

const scrolls = new Map<string, number>();
const remembered = new Map<string, unknown>();

// The browser would restore the scroll before the page has its data.
history.scrollRestoration = "manual";
// A scroll is reported a frame late, which can be after a click has left the page.
for (const event of ["scroll", "click"]) addEventListener(event, () => scrolls.set(entry(), scrollY), true);

/** Scrolls there as soon as the page is tall enough, unless the reader moves first. Gives a function that gives up. */
function scrollBack(top: number): () => void {
  const ended = new AbortController();
  const growth = new ResizeObserver(() => {
    scrollTo(0, top);
    if (Math.abs(scrollY - top) < 1) stop();
  });
  const timer = setTimeout(stop, GROWS_WITHIN_MS);
  function stop(): void {
    clearTimeout(timer);
    growth.disconnect();
    ended.abort();
  }
  for (const event of ["wheel", "pointerdown", "keydown"]) addEventListener(event, stop, { signal: ended.signal });
  growth.observe(document.body);
  return stop;
}

/** Back and Forward return to where the page was scrolled, and a new page starts at its top. */
export function useScrollMemory(): void {
  const hash = useHash();
  const last = useRef({ id: "", path: "" });
  useLayoutEffect(() => {
    const [before, now] = [last.current, { id: entry(), path: hash.split("?")[0] ?? "" }];
    last.current = now;
    const top = now.id === before.id ? undefined : scrolls.get(now.id);
    if (top !== undefined) return scrollBack(top);
    if (now.path !== before.path) scrollTo(0, 0);
  }, [hash]);
}

/** State that Back brings back. `name` tells it from the page's other such state. */
export function useRemembered<T>(name: string, initial: T): [T, (value: T) => void] {
  const [value, setValue] = useState(() => (remembered.get(`${entry()} ${name}`) as T | undefined) ?? initial);
  const set = (to: T): void => {
    remembered.set(`${entry()} ${name}`, to);
    setValue(to);
  };
  return [value, set];
}
