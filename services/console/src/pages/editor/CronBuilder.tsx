import { useState } from "react";
import { REPEATS, WEEKDAY_NAMES } from "../../text/codes";
import { t } from "../../text/t";
import { ShowsProblems } from "../../ui/complaints";
import { Checks, Field, Input, type Options, optionsOf, Select } from "../../ui/fields";
import { cronOf, type Recipe, recipeOf, stepsOf, timeOfDay } from "./cron";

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
    // Its problems show at once, since they empty the expression.
    <ShowsProblems value={true}>
      <div className="builder">
        <Field label={t("Cron builder")}>
          <Select
            value={isUnderstood ? kind : ""}
            options={kinds}
            onChange={(kind) => kind && change({ kind: kind as Recipe["kind"] })}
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
            <Input
              placeholder="09:30"
              size={8}
              problem={!timeOfDay(recipe.time) && t("Write it as 09:30.")}
              value={recipe.time}
              onChange={(time) => change({ time })}
            />
          </Field>
        )}
        {isUnderstood && kind === "weekly" && (
          <Checks
            label={t("Days of the week")}
            options={optionsOf(WEEKDAY_NAMES)}
            value={recipe.weekdays}
            problem={recipe.weekdays.length === 0 && t("Choose at least one day.")}
            onChange={(weekdays) => change({ weekdays })}
          />
        )}
      </div>
    </ShowsProblems>
  );
}
