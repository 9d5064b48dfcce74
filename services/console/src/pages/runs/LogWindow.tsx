import { useVirtualizer } from "@tanstack/react-virtual";
import { type ReactNode, useCallback, useLayoutEffect, useMemo, useRef } from "react";
import { dateTime } from "../../text/format";
import { t } from "../../text/t";
import { type Line, originOf } from "./lines";

const LINE_PX = 20;

interface Props {
  lines: Line[];
  pattern?: RegExp;
  /** The line to show. Each new object moves the view there. */
  marked?: { number: number };
  isComplete: boolean;
  withAttempts: boolean;
  isFollowing: boolean;
  onLeaveEnd(): void;
  onPick(number: number): void;
}

/** Only the lines in sight are in the page. They wrap, so each is measured. Give it a new `key` for a new search. */
export default function LogWindow({
  lines,
  pattern,
  marked,
  isComplete,
  withAttempts,
  isFollowing,
  onLeaveEnd,
  onPick,
}: Props) {
  const ref = useRef<HTMLDivElement>(null);
  const last = useRef({ top: 0, height: 0 });
  const firstNumber = lines[0]?.number;
  const view = useVirtualizer({
    count: lines.length,
    getScrollElement: () => ref.current,
    estimateSize: () => LINE_PX,
    // biome-ignore lint/correctness/useExhaustiveDependencies: `lines` loses its start in place
    getItemKey: useCallback((index: number) => lines[index]?.number ?? 0, [lines, firstNumber]),
    overscan: 12,
    useFlushSync: false,
  });
  const height = view.getTotalSize();

  // Lines grow as they are measured, so the mark or the first match is kept in the middle until the reader moves.
  // biome-ignore lint/correctness/useExhaustiveDependencies: `lines` loses its start in place
  const aim = useMemo(
    () => (pattern ? 0 : lines.findIndex((line) => line.number === marked?.number)),
    [marked, pattern, firstNumber],
  );
  /** The mark that the reader has moved away from. */
  const left = useRef<unknown>(null);
  const letGo = (): void => {
    left.current = marked;
  };
  useLayoutEffect(() => {
    const [box, line] = [ref.current, view.measurementsCache[aim]];
    if (!box || !line || left.current === marked || isFollowing) return;
    // A match can be far down in a long line.
    const match = box.querySelector('[data-index="0"] mark')?.getBoundingClientRect();
    const top = match ? box.scrollTop + match.top - box.getBoundingClientRect().top : line.start;
    box.scrollTo(0, top - box.clientHeight / 2);
  });
  useLayoutEffect(() => {
    if (isFollowing) ref.current?.scrollTo(0, height + LINE_PX);
  }, [isFollowing, height]);

  const shown = view.getVirtualItems();
  const digits = String(lines.at(-1)?.number).length;
  return (
    <div
      ref={ref}
      className="log"
      role="log"
      aria-label={t("Log lines")}
      aria-live="off"
      aria-busy={!isComplete}
      // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
      tabIndex={0}
      onWheel={letGo}
      onPointerDown={letGo}
      onKeyDown={letGo}
      onScroll={({ currentTarget: { scrollTop, scrollHeight, clientHeight } }) => {
        const wentUp = scrollTop < last.current.top && scrollHeight >= last.current.height;
        if (wentUp && scrollTop + clientHeight < scrollHeight - LINE_PX) onLeaveEnd();
        last.current = { top: scrollTop, height: scrollHeight };
      }}
    >
      <div style={{ minHeight: height, paddingTop: shown[0]?.start }}>
        {shown.map(({ index }) => {
          const line = lines[index] as Line;
          const { number, at, shard, attempt, source, text } = line;
          return (
            <div
              key={number}
              ref={view.measureElement}
              data-index={index}
              className={`line ${source} ${number === marked?.number ? "marked" : ""}`}
            >
              <button
                type="button"
                style={{ width: `${digits}ch` }}
                tabIndex={pattern ? 0 : -1}
                title={t("Show among its neighbours")}
                onClick={() => onPick(number)}
              >
                {number}
              </button>
              <time title={at}>{dateTime(at).slice(11)}</time>
              {withAttempts && (
                <b title={t("Shard {shard}, attempt {number}", { shard, number: attempt })}>{originOf(line)}</b>
              )}
              <span>{pattern ? highlight(text, pattern) : text}</span>
            </div>
          );
        })}
      </div>
    </div>
  );
}

function highlight(text: string, pattern: RegExp): ReactNode[] {
  const parts = text.split(pattern, 100).map((part, place) => ({ part, place }));
  const rest = text.slice(parts.reduce((length, { part }) => length + part.length, 0));
  return [...parts.map(({ part, place }) => (place % 2 ? <mark key={place}>{part}</mark> : part)), rest];
}
