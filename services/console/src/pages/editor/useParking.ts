import { useRef } from "react";
import type { Draft } from "../../lib/draft";
import { useDraft } from "./settings";

/** Takes settings out of the draft on a switch to another kind, and brings them back on switching back. */
export function useParking(): Record<"park" | "unpark", (names: string[]) => void> {
  const { draft, set } = useDraft();
  const parked = useRef<Draft>({}).current;
  return {
    park(names) {
      for (const name of names) {
        parked[name] = draft[name];
        set(name, undefined);
      }
    },
    unpark(names) {
      for (const name of names) {
        const blank = name === "script" ? { language: "shell", source: "" } : undefined;
        set(name, draft[name] ?? parked[name] ?? blank);
        delete parked[name];
      }
    },
  };
}
