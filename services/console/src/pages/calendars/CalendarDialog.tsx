import type { Schema } from "../../api/client";
import { go } from "../../lib/router";
import { t } from "../../text/t";
import { Checks, Field, Input, TextArea } from "../../ui/fields";
import { useEdit } from "../../ui/useEdit";
import { type Editing, RuleDialog } from "../rules/RuleDialog";
import { WEEKDAYS } from "./days";
import { weekdayName } from "./weekdays";

const draftOf = ({ description = "", weekdays = WEEKDAYS.slice(0, 5), from, through }: Schema["Calendar"]) => ({
  description,
  weekdays,
  from,
  through,
});

/** All but the single days, which the year view edits. */
export function CalendarDialog(props: Editing<Schema["Named_Calendar"]>) {
  const { latest } = props;
  const year = new Date().getFullYear();
  const edit = useEdit({ latest, draftOf, blank: draftOf({ from: `${year}-01-01`, through: `${year + 1}-12-31` }) });
  const { draft } = edit;
  const set = (changes: Partial<typeof draft>): void => edit.setDraft({ ...draft, ...changes });
  const date = (name: "from" | "through") => (
    <Input
      required
      value={draft[name]}
      problem={!/^\d{4}-\d\d?-\d\d?$/.test(draft[name]) && t("Write it as 2027-05-31.")}
      onChange={(day) => set({ [name]: day.trim() })}
    />
  );
  return (
    <RuleDialog
      {...props}
      kind="calendar"
      newTitle={t("New calendar")}
      edit={edit}
      body={{ ...latest, ...draft }}
      onCreated={(name) => go(`#/calendars/${name}`)}
    >
      <div className="fields">
        <Field label={t("First day")} name="from">
          {date("from")}
        </Field>
        <Field label={t("Last day covered")} name="through" hint={t("Later ticks get no run.")}>
          {date("through")}
        </Field>
      </div>
      <div className="field">
        <span className="label">{t("Working week")}</span>
        <Checks
          label={t("Working week")}
          options={WEEKDAYS.map((weekday) => [weekday, weekdayName(weekday)])}
          value={draft.weekdays}
          onChange={(chosen) => set({ weekdays: WEEKDAYS.filter((weekday) => chosen.includes(weekday)) })}
        />
      </div>
      <Field label={t("Description")} name="description">
        <TextArea
          placeholder={t("Optional")}
          value={draft.description}
          onChange={(description) => set({ description })}
        />
      </Field>
    </RuleDialog>
  );
}
