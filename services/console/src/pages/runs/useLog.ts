import { useEffect, useRef, useState } from "react";
import { get, isOpen, type Run, type Schema } from "../../api/client";
import { pause } from "../../lib/pause";
import { Lines, originOf } from "./lines";

interface Reading {
  state: "reading" | "waiting" | "complete";
  error: Error | null;
}

/** A run's log, or only what one step or one of its items wrote. */
export interface LogPart {
  id: string;
  step?: string;
  item?: number;
}

/** Reads a run's log to its end, and goes on from where it was after any failure. */
export function useLog({ id, step, item }: LogPart): Reading & { lines: Lines; gone?: Schema["Reason"] } {
  const [lines] = useState(() => new Lines());
  const [reading, setReading] = useState<Reading>({ state: "reading", error: null });
  const [gone, setGone] = useState<Schema["Reason"]>();
  const cursor = useRef<string | null | undefined>(undefined);
  useEffect(() => {
    const stop = new AbortController();
    const read = async (): Promise<void> => {
      while (cursor.current !== null && !stop.signal.aborted) {
        try {
          // A small first page is on the screen sooner.
          const limit = lines.total ? 10_000 : 500;
          const page = await get("/runs/{id}/logs", { id, step, item, cursor: cursor.current, limit }, stop.signal);
          const isCaughtUp = page.next_cursor === cursor.current;
          cursor.current = page.next_cursor ?? null;
          if (page.gone) setGone(page.gone);
          lines.add(page.items);
          setReading({ state: !page.next_cursor ? "complete" : isCaughtUp ? "waiting" : "reading", error: null });
          await pause(isCaughtUp ? 700 : page.items.length < 50 ? 100 : 0);
        } catch (error) {
          if (!stop.signal.aborted) setReading({ state: "waiting", error: error as Error });
          await pause(2000);
        }
      }
    };
    void read();
    return () => stop.abort();
  }, [id, step, item, lines]);
  return { ...reading, lines, gone };
}

/** Saves all that the log has so far. It is read afresh, since the page may hold only its end. */
export async function downloadLog(run: Run, part: LogPart, withOrigins: boolean): Promise<undefined> {
  const isRunning = isOpen(run);
  const parts: Blob[] = [];
  const began = Date.now();
  for (let cursor: string | undefined; ; ) {
    const page = await get("/runs/{id}/logs", { ...part, cursor, limit: 10_000 });
    const text = page.items.map((it) => `${it.at} ${withOrigins ? `[${originOf(it)}] ` : ""}${it.text}\n`);
    parts.push(new Blob([text.join("")]));
    const isPastNow = Date.parse(page.items.at(-1)?.at ?? "") > began;
    if (!page.next_cursor || (isRunning && (page.next_cursor === cursor || isPastNow))) break;
    if (page.next_cursor === cursor) await pause(500);
    cursor = page.next_cursor;
  }
  const name = [run.app, run.job, run.id, part.step, part.item].filter((it) => it !== undefined).join("-");
  const href = URL.createObjectURL(new Blob(parts, { type: "text/plain" }));
  Object.assign(document.createElement("a"), { href, download: `${name}.log` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
