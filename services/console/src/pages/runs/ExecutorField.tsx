import type { Job, Schema } from "../../api/client";
import { useGet } from "../../api/hooks";
import { hasAll } from "../../lib/labels";
import { t } from "../../text/t";
import { Field, type Options, Select } from "../../ui/fields";
import { handlerOf } from "../editor/steps";

interface Props {
  job: Job;
  value: string;
  onChange(executor: string): void;
}

/** Offers the executors that can run the job now. A run that is sent to any other would wait for it. */
export function ExecutorField({ job, value, onChange }: Props) {
  const executors = useGet("/executors", { app: job.app }).data?.items ?? [];
  const own = Object.values(job.steps ?? {}).filter(({ approval, app }) => !approval && (app ?? job.app) === job.app);
  const needed = job.steps ? own.map((step) => handlerOf(step) || handlerOf(job)) : [handlerOf(job)];
  const fits = ({ labels: has, reserved }: Schema["Executor"]): boolean =>
    (job.steps ? own : [job]).every((work) => {
      const wanted = work.labels ?? job.labels ?? {};
      const named = { ...wanted, ...(work.canary ?? job.canary)?.labels };
      return hasAll(has, wanted) && (!reserved || hasAll(named, has));
    });
  const able = executors.filter(
    (it) => it.state === "online" && needed.every((handler) => it.handlers.includes(handler)) && fits(it),
  );
  const names: Options = [...new Set(able.map(({ name }) => name))].map((name) => [name, name]);
  return (
    <Field label={t("Executor")} name="executor">
      <Select value={value} onChange={onChange} options={[["", t("As the job's route decides")], ...names]} />
    </Field>
  );
}
