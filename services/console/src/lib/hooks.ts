import { useEffect, useState } from "react";
import { store, useStore } from "./store";

const clock = store(0);
setInterval(() => document.hidden || clock.set(clock.get() + 1), 1000);

/** The present, renewed each second. */
export function useNow(): number {
  useStore(clock);
  return Date.now();
}

/** As narrow as a phone. The style sheets have the same width. */
const narrow = matchMedia("(width < 800px)");
const isNarrow = store(narrow.matches);
narrow.addEventListener("change", () => isNarrow.set(narrow.matches));

export const useIsNarrow = (): boolean => useStore(isNarrow);

/** The value, once it has stopped changing. */
export function useSettled<T>(value: T, ms = 200): T {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), ms);
    return () => clearTimeout(timer);
  }, [value, ms]);
  return settled;
}
