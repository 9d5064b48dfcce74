import { useState } from "react";
import { REPEATS, WEEKDAY_NAMES } from "../../text/codes";
import { t } from "../../text/t";
import { Checks, Field, Input, type Options, optionsOf, Select } from "../../ui/fields";
import { cronOf, type Recipe, recipeOf, stepsOf } from "./cron";

export function CronBuilder({ cron, onChange }: { cron: string; onChange(cron: string): void }) {
  const [own, setOwn] = useState(() => recipeOf(cron));
  const recipe = cronOf(own) === cron ? own : recipeOf(cron);
  const change = (changes: Partial<Recipe>): void => {
    const next = { ...recipe, ...changes };
    if (!stepsOf(next.kind).includes(next.step)) next.step = "1";
    setOwn(next);
    onChange(cronOf(next));
  };
  const { kind } = recipe;
  const isUnderstood = cronOf(recipe) === cron;
  const hasStep = kind === "seconds" || kind === "minutes" || kind === "hours";
  const days: Options = Array.from({ length: 31 }, (_, day) => [`${day + 1}`, `${day + 1}`]);
  const kinds: Options = isUnderstood ? optionsOf(REPEATS) : [["", t("Choose…")], ...optionsOf(REPEATS)];
  return (
    <div className="builder">
      <Field label={t("Cron builder")}>
        <Select
          value={isUnderstood ? kind : ""}
          options={kinds}
          onChange={(kind) => change({ kind: kind as Recipe["kind"] })}
        />
      </Field>
      {isUnderstood && hasStep && (
        <Field label={t("How many")}>
          <Select
            value={recipe.step}
            options={stepsOf(kind).map((step) => [step, step])}
            onChange={(step) => change({ step })}
          />
        </Field>
      )}
      {isUnderstood && kind === "monthly" && (
        <Field label={t("Day of the month")}>
          <Select
            value={recipe.day}
            options={[...days, ["L", t("The last day")], ["LW", t("The last weekday")]]}
            onChange={(day) => change({ day })}
          />
        </Field>
      )}
      {isUnderstood && !hasStep && (
        <Field label={t("Time of day")}>
          <Input type="time" value={recipe.time} onChange={(time) => change({ time })} />
        </Field>
      )}
      {isUnderstood && kind === "weekly" && (
        <Checks
          label={t("Days of the week")}
          options={optionsOf(WEEKDAY_NAMES)}
          value={recipe.weekdays}
          onChange={(weekdays) => change({ weekdays })}
        />
      )}
    </div>
  );
}
