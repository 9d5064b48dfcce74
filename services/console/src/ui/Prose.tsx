import { runLink } from "../lib/router";
import { Time } from "./marks";

const TIME = /\d{4}-\d\d-\d\dT[\d:.]{8,}(?:Z|[+-]\d\d:\d\d)/;
const ID = /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/;
/** Quotations are users' own words. They are matched so that nothing within them is. */
const MARKED = new RegExp(`("[^"]*"|“[^”]*”|\`[^\`]+\`|${TIME.source}|${ID.source})`);

/** A sentence of the server's, with its commands set off, its times in the viewer's zone, and `runs` as links. */
export function Prose({ text, runs = [] }: { text: string; runs?: (string | null | undefined)[] }) {
  const parts = text.split(MARKED).map((part, place) => ({ part, place }));
  return parts.map(({ part, place }) => {
    if (place % 2 === 0) return part;
    if (part.startsWith("`")) return <code key={place}>{part.slice(1, -1)}</code>;
    if (runs.includes(part))
      return (
        <a key={place} href={runLink(part)} title={part}>
          {part.slice(0, 8)}
        </a>
      );
    return /^\d{4}-/.test(part) && Date.parse(part) ? <Time key={place} at={part} /> : part;
  });
}
