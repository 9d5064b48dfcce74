import type { ReactNode } from "react";
import { useRemembered } from "../lib/place";
import { t } from "../text/t";
import { Button } from "./Button";

/** The start of a list that came whole, and a button that shows more of it. `name` tells it from the page's others. */
export function useSome<T>(name: string, items: T[], atFirst: number): [T[], ReactNode] {
  const [most, setMost] = useRemembered(name, atFirst);
  const more = items.length > most && (
    <div className="more">
      <Button look="quiet" onClick={() => setMost(most + 100)}>
        {t("Show more ({n} left)", { n: items.length - most })}
      </Button>
    </div>
  );
  return [items.slice(0, most), more];
}
