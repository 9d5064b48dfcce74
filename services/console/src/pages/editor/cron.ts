export const WEEKDAYS = ["MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN"];

/** What the builder can say. `step` serves the first three kinds, and `time` the others. */
export interface Recipe {
  kind: "seconds" | "minutes" | "hours" | "daily" | "weekly" | "monthly";
  step: string;
  time: string;
  weekdays: string[];
  day: string;
}

const USUAL: Recipe = { kind: "daily", step: "5", time: "03:00", weekdays: WEEKDAYS.slice(0, 5), day: "1" };

/** Steps that divide their field, and so keep an even pace. */
export const stepsOf = (kind: Recipe["kind"]): string[] =>
  (kind === "hours" ? [1, 2, 3, 4, 6, 8, 12] : [1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30]).map(String);

/** The hour and the minute of `09:30`, or nothing if that is no time of day. */
export function timeOfDay(text: string): number[] | undefined {
  return /^([01]?\d|2[0-3]):([0-5]\d)$/.exec(text.normalize("NFKC").trim())?.slice(1).map(Number);
}

/** In the Quartz dialect, with weekdays by name since the dialects number them differently. Empty if a part is missing. */
export function cronOf({ kind, step, time, weekdays, day }: Recipe): string {
  const at = timeOfDay(time)?.reverse().join(" ");
  const every = step === "1" ? "*" : `*/${step}`;
  const days = WEEKDAYS.filter((name) => weekdays.includes(name)).join(",");
  return {
    seconds: `${every} * * * * ?`,
    minutes: `0 ${every} * * * ?`,
    hours: `0 0 ${every} * * ?`,
    daily: at ? `0 ${at} * * ?` : "",
    weekly: at && days ? `0 ${at} ? * ${days}` : "",
    monthly: at ? `0 ${at} ${day} * ?` : "",
  }[kind];
}

/** The recipe that makes this expression, or else a usual one. */
export function recipeOf(cron: string): Recipe {
  const [, minute = "", hour = "", day = "", , weekdays = ""] = cron.split(" ");
  const time = `${hour.padStart(2, "0")}:${minute.padStart(2, "0")}`;
  const step = /\*\/(\d+)/.exec(cron)?.[1] ?? "1";
  const guesses: Partial<Recipe>[] = [
    { kind: "seconds", step },
    { kind: "minutes", step },
    { kind: "hours", step },
    { kind: "daily", time },
    { kind: "weekly", time, weekdays: weekdays.split(",") },
    { kind: "monthly", time, day },
  ];
  return guesses.map((guess) => ({ ...USUAL, ...guess })).find((recipe) => cron && cronOf(recipe) === cron) ?? USUAL;
}
