import type { Job } from "../../api/client";
import { useGet } from "../../api/hooks";
import { t } from "../../text/t";
import { Field, type Options, Select } from "../../ui/fields";

interface Props {
  job: Job;
  value: string;
  onChange(executor: string): void;
}

/** Offers the executors that can run the job now. A run that is sent to any other would wait for it. */
export function ExecutorField({ job, value, onChange }: Props) {
  const executors = useGet("/executors", { app: job.app }).data?.items ?? [];
  const handler = job.handler ?? `script:${job.script?.language}`;
  const able = executors.filter(({ state, handlers }) => state === "online" && handlers.includes(handler));
  const names: Options = [...new Set(able.map(({ name }) => name))].map((name) => [name, name]);
  return (
    <Field label={t("Executor")} name="executor">
      <Select value={value} onChange={onChange} options={[["", t("As the job's route decides")], ...names]} />
    </Field>
  );
}
