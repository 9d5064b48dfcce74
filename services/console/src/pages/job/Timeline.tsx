import { type CSSProperties, type KeyboardEvent, useRef, useState } from "react";
import { lookOf } from "../../api/client";
import { CAUSES, GAPS, LOOKS } from "../../text/codes";
import { count, duration, shortTime } from "../../text/format";
import { t, word } from "../../text/t";
import { Icon } from "../../ui/Icon";
import { lengthOf } from "../runs/times";
import type { Cell } from "./ticks";

export function describe({ run, gap, at }: Cell): string {
  if (gap)
    return [word(GAPS, gap.cause), `${shortTime(at)} – ${gap.until ? shortTime(gap.until) : t("now")}`, gap.by]
      .filter(Boolean)
      .join(" · ");
  const length = lengthOf(run, Date.now());
  const ticks = run.skipped?.count ?? 1;
  return [
    word(LOOKS, lookOf(run)),
    shortTime(at),
    ticks > 1 && t("{n} ticks", { n: ticks }),
    length !== undefined && duration(length),
    run.cause !== "schedule" && word(CAUSES, run.cause),
    run.task,
    run.reason?.message,
  ]
    .filter(Boolean)
    .join(" · ");
}

interface Props {
  cells: Cell[];
  period?: number;
  nextAt?: string | null;
  chosen?: string;
  onChoose(id: string): void;
}

function step(event: KeyboardEvent<HTMLElement>): void {
  const { previousElementSibling: left, nextElementSibling: right } = event.currentTarget;
  const to = event.key === "ArrowLeft" ? left : event.key === "ArrowRight" ? right : null;
  if (!(to instanceof HTMLButtonElement)) return;
  event.preventDefault();
  to.focus();
  to.click();
}

/** One column for each tick, however near or far apart they are, with its duration standing on it. */
export function Timeline({ cells: latest, period, nextAt, chosen, onChoose }: Props) {
  const [pointed, setPointed] = useState<string>();
  // Columns stand still under the pointer, or a click could land on the neighbour.
  const held = useRef(latest);
  if (!pointed) held.current = latest;
  const cells = held.current;
  const lengths = cells.map(({ run }) => run && lengthOf(run, Date.now()));
  const longest = Math.max(0, ...lengths.map((length) => length ?? 0));
  // A period far above every run would flatten them all.
  const line = period !== undefined && period <= longest * 5 ? period : undefined;
  const top = Math.max(1, longest, line ?? 0) * 1.1;
  const tabStop = cells.find(({ id }) => id === chosen) ?? cells.at(-1);
  const shown = cells.find(({ id }) => id === pointed);
  const looks = Object.keys(LOOKS).filter((look) => cells.some(({ run }) => run && lookOf(run) === look));
  return (
    <div className="timeline">
      <div className="track">
        <div className="cells" role="toolbar" aria-label={t("Timeline")} onPointerLeave={() => setPointed(undefined)}>
          {line && <div className="period" style={{ "--share": line / top } as CSSProperties} />}
          {cells.map((cell, place) => {
            const { id, run, gap, at } = cell;
            const [length, ticks] = [lengths[place], run?.skipped?.count ?? 1];
            return (
              <button
                key={id}
                type="button"
                className={`cell ${gap ? "gap" : `tone-${lookOf(run)}`} ${ticks > 1 ? "several" : ""}`}
                aria-label={describe(cell)}
                aria-pressed={id === chosen}
                tabIndex={cell === tabStop ? 0 : -1}
                onClick={() => onChoose(id)}
                onKeyDown={step}
                onPointerEnter={() => setPointed(id)}
              >
                <span className="length">
                  {length !== undefined && <i style={{ height: `${(100 * length) / top}%` }} />}
                </span>
                <span className="mark">
                  {gap
                    ? word(GAPS, gap.cause)
                    : ticks > 1
                      ? `×${count(ticks)}`
                      : run.status !== "succeeded" && <Icon name={run.status} />}
                </span>{" "}
                {place % 6 === 0 && (place === 0 || place < cells.length - 3) && <time>{shortTime(at)}</time>}
              </button>
            );
          })}
          {nextAt && (
            <div className="cell coming" title={`${t("Next run")} · ${shortTime(nextAt)}`}>
              <span className="length" />
              <span className="mark" />
            </div>
          )}
        </div>
      </div>
      <div className="legend">
        {looks.map((look) => (
          <span key={look} className={`tone-${look}`}>
            {word(LOOKS, look)}
          </span>
        ))}
        {line && <span className="dashed">{t("Period: {time}", { time: duration(line) })}</span>}
        <p>{shown ? describe(shown) : caption(longest, period)}</p>
      </div>
    </div>
  );
}

function caption(longest: number, period: number | undefined): string {
  if (!longest) return t("Choose a tick to see why.");
  const time = duration(longest);
  if (!period) return t("The longest run took {time}.", { time });
  const share = (100 * longest) / period;
  return t("The longest run took {time}: {share}% of the period.", {
    time,
    share: share < 1 ? "<1" : Math.round(share),
  });
}
