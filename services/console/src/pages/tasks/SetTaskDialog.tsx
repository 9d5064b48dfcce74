import { useState } from "react";
import { type Job, keyOf, nameOf } from "../../api/client";
import { dateTime } from "../../text/format";
import { t } from "../../text/t";
import { type Closable, Dialog } from "../../ui/Dialog";
import { Field, Input, TextArea } from "../../ui/fields";
import { PoolKeyField } from "../runs/PoolKeyField";
import { keyProblem, setTask } from "./tasks";
import { useWhen } from "./useWhen";

export function SetTaskDialog({ job, onClose }: { job: Job } & Closable) {
  const [typed, setTyped] = useState("");
  const [when, whenFields] = useWhen();
  const [params, setParams] = useState("");
  const [poolKey, setPoolKey] = useState("");
  const [name, key] = [keyOf(job), typed.trim()];
  const run = async (): Promise<string> => {
    const request = { ...when, params: params || undefined, pool_key: poolKey.trim() || undefined };
    const { at } = await setTask({ ...nameOf(name), key }, request);
    return t("The task {key} is due at {time}.", { key, time: at ? dateTime(at) : "" });
  };
  return (
    <Dialog title={t("Set a task of {name}", { name })} action={{ text: t("Set the task"), run }} onClose={onClose}>
      <Field label={t("Key")} name="key" hint={t("A pending task with this key is replaced.")}>
        <Input required value={typed} problem={keyProblem(key)} onChange={setTyped} />
      </Field>
      {whenFields}
      <Field label={t("Params")} name="params">
        <TextArea className="mono" value={params} onChange={setParams} placeholder={job.params ?? t("Optional")} />
      </Field>
      <PoolKeyField job={job} value={poolKey} onChange={setPoolKey} />
    </Dialog>
  );
}
