import { use } from "react";
import { t } from "../../text/t";
import { Check, Field, ListInput } from "../../ui/fields";
import { StepScope, useDraft } from "./settings";

/** The names of a job's or a step's secrets. */
export function SecretsField() {
  const { draft, list, set, path } = useDraft();
  const { job } = use(StepScope);
  const inherited = [job?.secrets ?? []].flat().join(", ");
  // In a step, an empty list is not the same as none.
  const dropsSecrets = Boolean(job) && Array.isArray(draft.secrets) && draft.secrets.length === 0;
  return (
    <>
      {!dropsSecrets && (
        <Field
          label={t("Secrets")}
          name={path("secrets")}
          hint={t("Only their names, such as DB_PASSWORD, with commas between. The executor has the values.")}
        >
          <ListInput
            className="mono"
            placeholder={inherited}
            value={list("secrets")}
            onChange={(names) => set("secrets", names.length ? names : undefined)}
          />
        </Field>
      )}
      {(dropsSecrets || Boolean(inherited)) && (
        <Check checked={dropsSecrets} onChange={(on) => set("secrets", on ? [] : undefined)}>
          {t("It needs no secrets, whatever the job has")}
        </Check>
      )}
    </>
  );
}
