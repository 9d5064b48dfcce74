import { useDeferredValue, useLayoutEffect, useMemo, useRef, useState } from "react";
import { hasCode, isOpen, type Run } from "../../api/client";
import { useChange } from "../../api/hooks";
import { dateTime } from "../../text/format";
import { t } from "../../text/t";
import { Button } from "../../ui/Button";
import { Check, type Options, Select } from "../../ui/fields";
import { Search } from "../../ui/filters";
import { Card } from "../../ui/Page";
import { ErrorNote, Note, toastError } from "../../ui/states";
import { finder, type Line } from "./lines";
import { downloadLog, useLog } from "./useLog";

const LINE_PX = 20;
const MOST_VISIBLE = 28;
const SPARE = 20;

export function Log({ run }: { run: Run }) {
  const { lines, state, error } = useLog(run.id);
  const [typed, setTyped] = useState("");
  const [shard, setShard] = useState("");
  const [isFollowing, setFollowing] = useState(isOpen(run));
  const [marked, setMarked] = useState<{ number: number }>();
  const download = useChange(() => downloadLog(run), toastError);

  const search = useDeferredValue(typed);
  const pattern = useMemo(() => (search ? finder(search) : undefined), [search]);
  const { kept, total } = lines;
  const shown = useMemo(() => {
    if (!total || (!pattern && !shard)) return kept;
    return kept.filter((line) => (!shard || line.shard === Number(shard)) && (!pattern || pattern.test(line.text)));
  }, [kept, total, pattern, shard]);

  const shards: Options = Array.from({ length: run.shards }, (_, shard) => [`${shard}`, t("Shard {shard}", { shard })]);
  const tally =
    shown === kept
      ? t("{n} line|{n} lines", { n: total })
      : t("{found} of {n} lines", { found: shown.length, n: total });
  const actions = (
    <>
      <Search label={t("Search the log")} value={typed} onChange={setTyped} />
      {run.shards > 1 && (
        <Select
          aria-label={t("Shard")}
          value={shard}
          onChange={setShard}
          options={[["", t("All shards")], ...shards]}
        />
      )}
      <Check checked={isFollowing} onChange={setFollowing}>
        {t("Follow")}
      </Check>
      <Button icon="download" label={t("Download")} aria-busy={download.isPending} onClick={() => download.mutate()} />
    </>
  );
  const showInContext = (number: number): void => {
    setTyped("");
    setFollowing(false);
    setMarked({ number });
  };
  const nothing = total
    ? t("No line matches.")
    : state === "complete"
      ? t("This run has no log.")
      : t("Waiting for output…");
  const badge = (
    <span className="hint">{state === "reading" && !isOpen(run) ? `${tally} · ${t("Loading…")}` : tally}</span>
  );
  return (
    <Card title={t("Log")} badge={badge} actions={actions} flush>
      {!hasCode(error, "unreachable") && <ErrorNote error={error} />}
      {kept.length < total && (
        <Note tone="info">
          {t("Only the last {n} lines are shown. The download has them all.", { n: kept.length })}
        </Note>
      )}
      {shown.length === 0 ? (
        <p className="log nothing">{nothing}</p>
      ) : (
        <Window
          lines={shown}
          pattern={pattern}
          marked={marked}
          isComplete={state === "complete"}
          withAttempts={run.attempts.length > 1}
          isFollowing={isFollowing}
          onLeaveEnd={() => setFollowing(false)}
          onPick={showInContext}
        />
      )}
    </Card>
  );
}

interface WindowProps {
  lines: Line[];
  pattern?: RegExp;
  marked?: { number: number };
  isComplete: boolean;
  withAttempts: boolean;
  isFollowing: boolean;
  onLeaveEnd(): void;
  onPick(number: number): void;
}

/** Only the lines in sight are in the page. */
function Window({ lines, pattern, marked, isComplete, withAttempts, isFollowing, onLeaveEnd, onPick }: WindowProps) {
  const ref = useRef<HTMLDivElement>(null);
  const [top, setTop] = useState(0);
  const scrollTo = (line: number): void => {
    if (!ref.current) return;
    ref.current.scrollTop = line * LINE_PX;
    setTop(ref.current.scrollTop);
  };
  // biome-ignore lint/correctness/useExhaustiveDependencies: only a new search or mark moves the view
  useLayoutEffect(() => {
    scrollTo(marked && !pattern ? lines.findIndex((line) => line.number === marked.number) - 10 : 0);
  }, [pattern, marked]);
  useLayoutEffect(() => {
    if (isFollowing) scrollTo(lines.length);
  });

  const first = Math.max(0, Math.min(Math.floor(top / LINE_PX), lines.length - MOST_VISIBLE) - SPARE);
  const digits = String(lines.at(-1)?.number).length;
  return (
    <div
      ref={ref}
      className="log"
      role="log"
      aria-live="off"
      aria-busy={!isComplete}
      // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
      tabIndex={0}
      style={{ maxHeight: MOST_VISIBLE * LINE_PX }}
      onScroll={({ currentTarget: { scrollTop, scrollHeight, clientHeight } }) => {
        if (scrollTop < top && scrollTop + clientHeight < scrollHeight - LINE_PX) onLeaveEnd();
        setTop(scrollTop);
      }}
    >
      <div style={{ height: lines.length * LINE_PX, paddingTop: first * LINE_PX }}>
        {lines.slice(first, first + MOST_VISIBLE + 2 * SPARE).map(({ number, at, shard, attempt, source, text }) => (
          <div key={number} className={`line ${source} ${number === marked?.number ? "marked" : ""}`}>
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
              <b title={t("Shard {shard}, attempt {number}", { shard, number: attempt })}>{`${shard}#${attempt}`}</b>
            )}
            <span>{pattern ? highlight(text, pattern) : text}</span>
          </div>
        ))}
      </div>
    </div>
  );
}

function highlight(text: string, pattern: RegExp) {
  const parts = text.split(pattern, 100).map((part, place) => ({ part, place }));
  const rest = text.slice(parts.reduce((length, { part }) => length + part.length, 0));
  return [...parts.map(({ part, place }) => (place % 2 ? <mark key={place}>{part}</mark> : part)), rest];
}
