import type { Schema } from "../../api/client";
import { IN_BLACKOUTS } from "../../text/codes";
import { iso, viewerZone } from "../../text/format";
import { t } from "../../text/t";
import { Field, Input, ListInput, optionsOf, Select } from "../../ui/fields";
import { TimeInput } from "../../ui/TimeInput";
import { useEdit } from "../../ui/useEdit";
import { type Editing, RuleDialog } from "../rules/RuleDialog";

const draftOf = ({ from, to, reason, apps = [], jobs = [], ticks = "hold" }: Schema["Blackout"]) => ({
  from,
  to,
  reason,
  apps,
  jobs,
  ticks,
});

export function BlackoutDialog(props: Editing<Schema["Named_Blackout"]>) {
  const from = iso(Date.now() - (Date.now() % 60_000));
  const edit = useEdit({ latest: props.latest, draftOf, blank: draftOf({ from, to: "", reason: "" }) });
  const { draft } = edit;
  const set = (changes: Partial<typeof draft>): void => edit.setDraft({ ...draft, ...changes });
  return (
    <RuleDialog {...props} kind="blackout" newTitle={t("New blackout")} edit={edit} body={draft}>
      <div className="fields">
        <Field label={t("From")} name="from" hint={t("Times in {zone}", { zone: viewerZone })}>
          <TimeInput required value={draft.from} onChange={(from) => set({ from })} />
        </Field>
        <Field label={t("To")} name="to">
          <TimeInput required value={draft.to} onChange={(to) => set({ to })} />
        </Field>
      </div>
      <Field label={t("Reason")} name="reason">
        <Input required value={draft.reason} onChange={(reason) => set({ reason })} />
      </Field>
      <Field label={t("Apps")} name="apps" hint={t("All jobs of these apps, with commas between.")}>
        <ListInput
          value={draft.apps}
          problem={draft.apps.length + draft.jobs.length === 0 && t("Name at least one app or job.")}
          onChange={(apps) => set({ apps })}
        />
      </Field>
      <Field label={t("Jobs")} name="jobs" hint={t("Single jobs as APP/NAME, with commas between.")}>
        <ListInput value={draft.jobs} onChange={(jobs) => set({ jobs })} />
      </Field>
      <Field
        label={t("Ticks inside it")}
        name="ticks"
        hint={t("Runs by hand still start, and what is running goes on.")}
      >
        <Select
          options={optionsOf(IN_BLACKOUTS)}
          value={draft.ticks}
          onChange={(ticks) => set({ ticks: ticks as Schema["InBlackout"] })}
        />
      </Field>
    </RuleDialog>
  );
}
