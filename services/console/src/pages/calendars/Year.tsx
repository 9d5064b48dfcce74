import { type KeyboardEvent, useState } from "react";
import type { Schema } from "../../api/client";
import { setQuery, useLocation } from "../../lib/router";
import { DAY_KINDS } from "../../text/codes";
import { locale, t, word } from "../../text/t";
import { Button } from "../../ui/Button";
import { Card } from "../../ui/Page";
import { daysOf, later, type Marks, stretches, WEEKDAYS, weekdayOf, works } from "./days";
import { weekdayName } from "./weekdays";

const STEPS: Record<string, number> = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -7, ArrowDown: 7 };

interface Props {
  calendar: Schema["Calendar"];
  /** They take the place of its `off` and `on`. */
  marks: Marks;
  onToggle?(day: string): void;
}

function kindOf({ calendar: { from, through, weekdays = [] }, marks }: Props, day: string): string {
  if (day < from || day > through) return "uncovered";
  if (works(marks, weekdays, day)) return weekdays.includes(weekdayOf(day)) ? "worked" : "extra";
  return `off.${day}` in marks ? "holiday" : "weekend";
}

function move(event: KeyboardEvent<HTMLButtonElement>): void {
  const [step, { form, value }] = [STEPS[event.key], event.currentTarget];
  if (!step || event.altKey || event.metaKey) return;
  event.preventDefault();
  form?.querySelector<HTMLElement>(`button[value="${later(value, step)}"]`)?.focus();
}

export function Year(props: Props) {
  const { from, through } = props.calendar;
  const { year: asked = "" } = useLocation().query;
  const nearest = Math.min(Math.max(new Date().getFullYear(), parseInt(from, 10)), parseInt(through, 10));
  const year = /^[1-9]\d{3}$/.test(asked) ? Number(asked) : nearest;
  const months = Array.from({ length: 12 }, (_, place) => `${year}-${String(place + 1).padStart(2, "0")}`);

  // The whole year is one stop for Tab.
  const [focused, setFocused] = useState("");
  const covered = months.flatMap(daysOf).filter((day) => from <= day && day <= through);
  const tabStop = covered.includes(focused) ? focused : covered[0];
  const turn = (to: number, text: string) => (
    <Button disabled={to < 1970 || to > 9999} onClick={() => setQuery({ year: to })}>
      {text}
    </Button>
  );
  const actions = (
    <>
      {turn(year - 1, t("Previous year"))}
      {turn(year + 1, t("Next year"))}
    </>
  );
  return (
    <Card title={String(year)} actions={actions}>
      <div className="legend">
        {Object.keys(DAY_KINDS).map((kind) => (
          <span key={kind} className={`day-${kind}`}>
            {word(DAY_KINDS, kind)}
          </span>
        ))}
        {props.onToggle && <p>{t("Click a day to change it, or use the arrow keys and Space.")}</p>}
      </div>
      <div className="year">
        {months.map((month) => (
          <Month key={month} {...props} month={month} tabStop={tabStop} onFocus={setFocused} />
        ))}
      </div>
    </Card>
  );
}

function Month(props: Props & { month: string; tabStop?: string; onFocus(day: string): void }) {
  const { calendar, month, tabStop, onFocus, onToggle } = props;
  const { names = {} } = calendar;
  const days = daysOf(month);
  const kinds = days.map((day) => kindOf(props, day));
  const n = kinds.filter((kind) => kind === "worked" || kind === "extra").length;
  const title = new Date(month).toLocaleDateString(locale(), { month: "long", timeZone: "UTC" });
  const inFull = new Intl.DateTimeFormat(locale(), { dateStyle: "full", timeZone: "UTC" });
  const number = (day: string): number => Number(day.slice(8));
  return (
    <fieldset className="month" aria-label={title}>
      <div className="row">
        <strong className="spring">{title}</strong>
        <small>
          {kinds.every((kind) => kind === "uncovered")
            ? word(DAY_KINDS, "uncovered")
            : t("{n} business day|{n} business days", { n })}
        </small>
      </div>
      <div className="days">
        {WEEKDAYS.map((weekday) => (
          <small key={weekday} aria-hidden="true">
            {weekdayName(weekday)}
          </small>
        ))}
        {days.map((day, place) => {
          const [kind = "", weekday] = [kinds[place], weekdayOf(day)];
          const label = [inFull.format(new Date(day)), word(DAY_KINDS, kind), names[day]].filter(Boolean).join(" · ");
          const look = {
            className: `day day-${kind} ${names[day] ? "named" : ""}`,
            style: { gridColumn: WEEKDAYS.indexOf(weekday) + 1 },
            title: label,
            "aria-label": label,
          };
          return onToggle && kind !== "uncovered" ? (
            <button
              key={day}
              type="button"
              {...look}
              value={day}
              tabIndex={day === tabStop ? 0 : -1}
              onClick={() => onToggle(day)}
              onFocus={() => onFocus(day)}
              onKeyDown={move}
            >
              {number(day)}
            </button>
          ) : (
            <span key={day} role="img" {...look}>
              {number(day)}
            </span>
          );
        })}
      </div>
      {stretches(days, names).map(({ from, to, name }) => (
        <small key={from}>
          <b>{from === to ? number(from) : `${number(from)}–${number(to)}`}</b> {name}
        </small>
      ))}
    </fieldset>
  );
}
