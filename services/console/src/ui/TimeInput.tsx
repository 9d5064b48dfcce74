import { useRef, useState } from "react";
import { readTime } from "../lib/typed";
import { dateTime } from "../text/format";
import { t } from "../text/t";
import { Button } from "./Button";
import type { Problem } from "./complaints";
import { Input, type InputProps } from "./fields";

function timeProblem(text: string): Problem {
  const time = readTime(text);
  if (!text.trim() || "at" in time) return undefined;
  return {
    form: t("Write it as 2027-05-31 09:30."),
    no_time: t("Add a time of day, such as 09:30."),
    no_such_time: t("There is no such date or time."),
  }[time.fault];
}

/** Whether a `TimeInput` gave a time, and not what is left of one. */
export const isTime = (value: string): boolean => value.includes("T") && "at" in readTime(value);

/**
 * Shows an RFC 3339 time in the viewer's zone. Text that is no time is passed on as it is, and is a problem. The
 * browser's own field serves only as the calendar, since it reports a half-typed time as none at all.
 */
export function TimeInput({ value = "", onChange, problem, ...rest }: InputProps) {
  const calendar = useRef<HTMLInputElement>(null);
  const [typed, setTyped] = useState({ value: "", text: "" });
  const text = typed.value === value ? typed.text : isTime(value) ? dateTime(value) : value;
  const change = (text: string): void => {
    const time = readTime(text);
    const value = "at" in time ? time.at : text.trim();
    setTyped({ value, text });
    onChange(value);
  };
  return (
    <div className="time-input">
      <Input
        placeholder={t("YYYY-MM-DD hh:mm")}
        value={text}
        onChange={change}
        problem={timeProblem(text) || problem}
        {...rest}
      />
      <Button look="quiet" icon="jobs" label={t("Choose a day")} onClick={() => calendar.current?.showPicker()} />
      <input
        ref={calendar}
        type="date"
        tabIndex={-1}
        aria-hidden="true"
        value={isTime(value) ? dateTime(value).slice(0, 10) : ""}
        onChange={({ target }) => change(target.value && `${target.value} ${/\d+:[\d:]+/.exec(text)?.[0] ?? "00:00"}`)}
      />
    </div>
  );
}
