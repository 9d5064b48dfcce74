import { type KeyboardEvent, useEffect, useRef, useState } from "react";
import { useNow } from "../../lib/hooks";
import { STATUSES } from "../../text/codes";
import { duration } from "../../text/format";
import { t, word } from "../../text/t";
import { Check } from "../../ui/fields";
import { Icon } from "../../ui/Icon";
import { criticalPath, type Step } from "./steps";

interface Props {
  steps: Step[];
  chosen?: string;
  onChoose(name: string): void;
}

const MOVES: Record<string, number> = { ArrowUp: -1, ArrowDown: 1, PageUp: -10, PageDown: 10, Home: -1e6, End: 1e6 };

/** A bar for each step, from when it could start to its end. Its attempts are the solid parts. */
export function TimeChart({ steps, chosen, onChoose }: Props) {
  const now = useNow();
  const [isOnlyCritical, setOnlyCritical] = useState(false);
  const list = useRef<HTMLFieldSetElement>(null);
  useEffect(() => {
    const [box, row] = [list.current, chosen && list.current?.querySelector<HTMLElement>('[aria-pressed="true"]')];
    if (box && row && (row.offsetTop < box.scrollTop || row.offsetTop >= box.scrollTop + box.clientHeight))
      box.scrollTo(0, row.offsetTop - box.clientHeight / 2);
  }, [chosen]);

  const path = new Set(criticalPath(steps));
  const time = (at: string | null | undefined): number => (at ? Date.parse(at) : now);
  const begun = steps.filter(({ began_at }) => began_at);
  const from = Math.min(...begun.map(({ began_at }) => time(began_at)));
  const span = Math.max(1, ...begun.map(({ ended_at }) => time(ended_at) - from));
  const extent = (start: string, end: string | null | undefined) => ({
    left: `${(100 * (time(start) - from)) / span}%`,
    width: `${(100 * Math.max(0, time(end) - time(start))) / span}%`,
  });
  const rows = isOnlyCritical ? [...path] : steps;
  const stop = rows.find(({ name }) => name === chosen) ?? rows[0];
  const move = (event: KeyboardEvent): void => {
    const [by, buttons] = [MOVES[event.key], [...event.currentTarget.querySelectorAll("button")]];
    if (!by) return;
    event.preventDefault();
    const to = buttons.indexOf(event.target as HTMLButtonElement) + by;
    buttons[Math.max(0, Math.min(buttons.length - 1, to))]?.focus();
  };
  return (
    <div className="time-chart">
      <div className="ruler" aria-hidden="true">
        <div>
          <span>0</span>
          <span>{duration(span / 2)}</span>
          <span>{duration(span)}</span>
        </div>
      </div>
      <fieldset ref={list} aria-label={t("Time chart")} onKeyDown={move}>
        {rows.map((step) => {
          const { name, status, began_at, ended_at, items } = step;
          // Only some of a fan-out's attempts are at hand, and those from before a resume are outside the bar.
          const attempts = items ? [] : step.attempts.filter(({ started_at }) => time(started_at) >= time(began_at));
          return (
            <button
              key={name}
              type="button"
              className={`tone-${status} ${path.has(step) ? "critical" : ""}`}
              aria-pressed={name === chosen}
              tabIndex={step === stop ? 0 : -1}
              onClick={() => onChoose(name)}
            >
              <Icon name={status} />
              <span title={name}>{name}</span>
              <span className="unseen">
                {word(STATUSES, status)} {path.has(step) && t("Critical path")}
              </span>
              <span className="lane">
                {began_at && <i className={items ? undefined : "idle"} style={extent(began_at, ended_at)} />}
                {attempts.map((it) => (
                  <i
                    key={`${it.shard} ${it.number}`}
                    className={`tone-${it.status}`}
                    style={extent(it.started_at, it.ended_at)}
                  />
                ))}
              </span>
              <small>{began_at && status !== "skipped" ? duration(time(ended_at) - time(began_at)) : "–"}</small>
            </button>
          );
        })}
      </fieldset>
      <div className="row">
        <Check checked={isOnlyCritical} onChange={setOnlyCritical}>
          {t("Only the critical path")}
        </Check>
        <span className="hint">{t("The critical path is outlined. The faint part of a bar is waiting.")}</span>
      </div>
    </div>
  );
}
