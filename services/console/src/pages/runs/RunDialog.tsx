import { useRef, useState } from "react";
import { type Job, keyOf, nameOf, send } from "../../api/client";
import { randomKey } from "../../lib/random";
import { go, runLink } from "../../lib/router";
import { t } from "../../text/t";
import { type Closable, Dialog } from "../../ui/Dialog";
import { Field, Input, TextArea } from "../../ui/fields";
import { ExecutorField } from "./ExecutorField";
import { PoolKeyField } from "./PoolKeyField";

export function RunDialog({ job, onClose }: { job: Job } & Closable) {
  const [params, setParams] = useState(job.params ?? "");
  const [executor, setExecutor] = useState("");
  const [poolKey, setPoolKey] = useState("");
  const [note, setNote] = useState("");

  // Sending the same request again, after its answer was lost, must not start a second run.
  const sent = useRef({ text: "", key: "" });
  const run = async (): Promise<undefined> => {
    const body = {
      params: params === (job.params ?? "") ? undefined : params,
      executor: executor || undefined,
      pool_key: poolKey.trim() || undefined,
      note: note || undefined,
    };
    const text = JSON.stringify(body);
    if (text !== sent.current.text) sent.current = { text, key: randomKey() };
    const headers = { "Idempotency-Key": sent.current.key };
    const { id } = await send("post", "/apps/{app}/jobs/{name}/runs", nameOf(keyOf(job)), body, headers);
    if (id) go(runLink(id));
  };
  const name = keyOf(job);
  return (
    <Dialog title={t("Run {name}", { name })} action={{ text: t("Run now"), run }} onClose={onClose}>
      <Field label={t("Params")} name="params" hint={t("For this run only.")}>
        <TextArea className="mono" value={params} onChange={setParams} />
      </Field>
      <PoolKeyField job={job} value={poolKey} onChange={setPoolKey} />
      <div className="fields">
        <ExecutorField job={job} value={executor} onChange={setExecutor} />
        <Field label={t("Note")} name="note">
          <Input value={note} onChange={setNote} placeholder={t("Optional")} />
        </Field>
      </div>
    </Dialog>
  );
}
