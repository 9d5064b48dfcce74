import type { Schema } from "../../api/client";

// A day is its text, such as 2027-03-01. It is reckoned in UTC, where no day is longer than another.

type Weekday = Schema["Weekday"];
type Lists = Pick<Schema["Calendar"], "off" | "on">;

/** Has `off.DAY` or `on.DAY` for each listed day, so that two people's changes are merged day by day. */
export type Marks = Record<string, true>;

export const WEEKDAYS: Weekday[] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
const DAY_MS = 86_400_000;

export const later = (day: string, days: number): string =>
  new Date(Date.parse(day) + days * DAY_MS).toISOString().slice(0, 10);

export const weekdayOf = (day: string): Weekday => WEEKDAYS.at(new Date(day).getUTCDay() - 1) as Weekday;

/** Of a month such as 2027-03. */
export const daysOf = (month: string): string[] =>
  Array.from({ length: 31 }, (_, place) => later(`${month}-01`, place)).filter((day) => day.startsWith(month));

export const marksOf = ({ off = [], on = [] }: Lists): Marks =>
  Object.fromEntries([...off.map((day) => [`off.${day}`, true]), ...on.map((day) => [`on.${day}`, true])]);

export function listsOf(marks: Marks): Lists {
  const list = (prefix: string): string[] =>
    Object.keys(marks).flatMap((mark) => (mark.startsWith(prefix) ? mark.slice(prefix.length) : []));
  return { off: list("off."), on: list("on.") };
}

export const works = (marks: Marks, weekdays: Weekday[], day: string): boolean =>
  `on.${day}` in marks || (weekdays.includes(weekdayOf(day)) && !(`off.${day}` in marks));

/** A day that is toggled back is listed as `stored` has it, which may be as a holiday on a weekend. */
export function toggled(marks: Marks, stored: Marks, weekdays: Weekday[], day: string): Marks {
  const [on, off, willWork] = [`on.${day}`, `off.${day}`, !works(marks, weekdays, day)];
  const { [on]: _on, [off]: _off, ...rest } = marks;
  const mark = willWork ? on : off;
  return mark in stored || works(rest, weekdays, day) !== willWork ? { ...rest, [mark]: true } : rest;
}

/** The named days, with neighbours of one name as one stretch. */
export function stretches(days: string[], names: Record<string, string>): { from: string; to: string; name: string }[] {
  const found: ReturnType<typeof stretches> = [];
  for (const day of days) {
    const [name, last] = [names[day], found.at(-1)];
    if (last && last.name === name && later(last.to, 1) === day) last.to = day;
    else if (name) found.push({ from: day, to: day, name });
  }
  return found;
}
