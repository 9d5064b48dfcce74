import type { Job } from "../../api/client";
import { t } from "../../text/t";
import { Field, Input } from "../../ui/fields";

/** Absent unless the job or one of its steps has a pool. */
export function PoolKeyField({ job, value, onChange }: { job: Job; value: string; onChange(value: string): void }) {
  if (![job, ...Object.values(job.steps ?? {})].some(({ pool }) => pool)) return null;
  return (
    <Field label={t("Pool key")} name="pool_key" hint={t("The pool's limits count for each key.")}>
      <Input value={value} onChange={onChange} placeholder={job.pool_key ?? t("Optional")} />
    </Field>
  );
}
