import cronstrue from "cronstrue";
import "cronstrue/locales/zh_CN";
import type { Schema } from "../api/client";
import { periodMs, periodParts } from "../lib/period";
import { HOLIDAY_RULES, UNITS } from "./codes";
import { isChinese, langOf, t, word } from "./t";

export type Moment = string | number;

export const viewerZone = Intl.DateTimeFormat().resolvedOptions().timeZone;

/** `2026-12-26 10:28:23`, which reads the same in both languages. Swedish happens to write it so. */
const local = new Intl.DateTimeFormat("sv-SE", { dateStyle: "short", timeStyle: "medium" });

export function dateTime(at: Moment, timeZone?: string): string {
  return timeZone ? new Date(at).toLocaleString("sv-SE", { timeZone }) : local.format(new Date(at));
}

/** Leaves out the date if it is today's, and the year if it is this one. */
export function shortTime(at: Moment): string {
  const [text, now] = [dateTime(at), dateTime(Date.now())];
  return text.slice(text.startsWith(now.slice(0, 10)) ? 11 : text.startsWith(now.slice(0, 4)) ? 5 : 0);
}

export const iso = (at: Moment): string => new Date(at).toISOString();
export const count = (number: number): string => number.toLocaleString("en");

/** The API words a reason to stand within a line. This lets it stand alone. */
export const sentence = (text: string): string =>
  /[.。?？]$/.test(text) ? text : langOf(text) ? `${text.charAt(0).toUpperCase()}${text.slice(1)}.` : `${text}。`;

function inUnits(ms: number, most: number): string {
  return periodParts(ms, most)
    .map(([number, unit]) => `${number}${word(UNITS, unit)}`)
    .join(" ");
}

export function duration(ms: number): string {
  return ms >= 1000 && ms < 59_950 ? `${Number((ms / 1000).toFixed(1))}${word(UNITS, "s")}` : inUnits(roundLong(ms), 2);
}

const roundLong = (ms: number): number => (ms < 1000 ? ms : Math.round(ms / 1000) * 1000);

export function relative(at: Moment, now: number): string {
  const ahead = new Date(at).getTime() - now;
  const distance = Math.abs(ahead);
  // A time that has just passed may only be waiting for the next poll.
  if (ahead < 1000 && ahead > -4000) return t("now");
  const time = inUnits(distance, distance < 3_600_000 ? 1 : 2);
  return ahead > 0 ? t("in {time}", { time }) : t("{time} ago", { time });
}

export function period(text: string): string {
  const ms = periodMs(text);
  return ms === undefined ? text : inUnits(ms, 5);
}

export function bytes(size: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, size)) / 10));
  return `${Number((size / 1024 ** power).toFixed(1))} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

export function cronInWords(expression: string): string {
  const plain = expression.normalize("NFKC").trim();
  const fields = plain.split(/\s+/);
  const isUnix = fields.length <= 5;
  try {
    const words = cronstrue.toString(plain, {
      locale: isChinese() ? "zh_CN" : "en",
      use24HourTimeFormat: true,
      // Unix counts weekdays from 0, and Quartz from 1.
      dayOfWeekStartIndexZero: isUnix,
      // Either day field may match, but both must if one starts with `*`.
      logicalAndDayFields: isUnix && [fields[2], fields[4]].some((field) => field?.startsWith("*")),
    });
    return isChinese() ? words.replaceAll(", ", "，").replace(/^在(?=\d)/, "") : words;
  } catch {
    return plain;
  }
}

export function scheduleInWords(schedule: Schema["Schedule"] | null | undefined): string {
  if (schedule?.cron) return cronInWords(schedule.cron);
  if (schedule?.every) return t("Every {time}", { time: period(schedule.every) });
  if (schedule?.delay) return t("{time} after each run", { time: period(schedule.delay) });
  if (schedule?.at) return t("Once, at {time}", { time: dateTime(schedule.at) });
  return t("On demand");
}

/** What its calendar does to a schedule. */
export function daysInWords({ business_day: nth, on_holiday = "skip" }: Schema["Schedule"]): string {
  if (!nth) return word(HOLIDAY_RULES, on_holiday);
  if (nth === -1) return t("Only on the month's last business day");
  return nth > 0
    ? t("Only on business day {n} of the month", { n: nth })
    : t("Only on business day {n} from the month's end", { n: -nth });
}
