import type { Schema } from "../../api/client";
import { go } from "../../lib/router";
import { t } from "../../text/t";
import { Field, Input, ListInput, TextArea } from "../../ui/fields";
import { useEdit } from "../../ui/useEdit";
import { type Editing, RuleDialog } from "../rules/RuleDialog";

const draftOf = ({ description = "", limit, rate, apps = [] }: Schema["Pool"]) => ({
  description,
  limit: String(limit ?? ""),
  rate: rate ?? "",
  apps,
});

export function PoolDialog(props: Editing<Schema["Named_Pool"]>) {
  const edit = useEdit({ latest: props.latest, draftOf, blank: draftOf({}) });
  const { draft } = edit;
  const set = (changes: Partial<typeof draft>): void => edit.setDraft({ ...draft, ...changes });
  return (
    <RuleDialog
      {...props}
      kind="pool"
      newTitle={t("New pool")}
      edit={edit}
      body={{ ...draft, limit: draft.limit ? Number(draft.limit) : undefined, rate: draft.rate.trim() || undefined }}
      onCreated={(name) => go(`#/pools/${name}`)}
    >
      <div className="fields">
        <Field label={t("Attempts at once")} name="limit" hint={t("Lowering it stops nothing that runs.")}>
          <Input
            inputMode="numeric"
            placeholder={t("No limit")}
            value={draft.limit}
            problem={!/^\d{0,9}$/.test(draft.limit) && t("Use a whole number.")}
            onChange={(limit) => set({ limit: limit.trim() })}
          />
        </Field>
        <Field label={t("Rate of starts")} name="rate" hint={t("Such as 100/1m.")}>
          <Input placeholder={t("No limit")} value={draft.rate} onChange={(rate) => set({ rate })} />
        </Field>
      </div>
      <Field
        label={t("Apps that may use it")}
        name="apps"
        hint={t("With commas between, or * for all. With none, only an administrator of all apps can put a job in it.")}
      >
        <ListInput value={draft.apps} onChange={(apps) => set({ apps })} />
      </Field>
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
