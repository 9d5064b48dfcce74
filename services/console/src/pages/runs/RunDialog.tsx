import { useRef, useState } from "react";
import { type Job, keyOf, nameOf, type Run, send } from "../../api/client";
import { useGet } from "../../api/hooks";
import { randomKey } from "../../lib/random";
import { go, runLink } from "../../lib/router";
import { dateTime } from "../../text/format";
import { t } from "../../text/t";
import { type Closable, Dialog } from "../../ui/Dialog";
import { Check, Field, Input, type Options, Select, TextArea } from "../../ui/fields";

/** Runs a job by hand, or with `earlier` repeats one of its runs. */
export function RunDialog({ job, earlier, onClose }: { job: Job; earlier?: Run } & Closable) {
  const [params, setParams] = useState(earlier?.by_hand?.params ?? job.params ?? "");
  const [executor, setExecutor] = useState("");
  const [note, setNote] = useState("");
  const tick = earlier?.scheduled_at;
  const [isForTick, setForTick] = useState(Boolean(tick));
  const [force, setForce] = useState(earlier?.status === "succeeded");
  const executors = useGet("/executors", { app: job.app }).data?.items ?? [];
  // A run that is sent to any other would wait for it.
  const handler = job.handler ?? `script:${job.script?.language}`;
  const able = executors.filter(({ state, handlers }) => state === "online" && handlers.includes(handler));
  const names: Options = [...new Set(able.map(({ name }) => name))].map((name) => [name, name]);

  // Sending the same request again, after its answer was lost, must not start a second run.
  const sent = useRef({ text: "", key: "" });
  const run = async (): Promise<undefined> => {
    const body = {
      params: params === (job.params ?? "") ? undefined : params,
      executor: executor || undefined,
      note: note || undefined,
      ...(isForTick && { scheduled_at: tick, force }),
    };
    const text = JSON.stringify(body);
    if (text !== sent.current.text) sent.current = { text, key: randomKey() };
    const headers = { "Idempotency-Key": sent.current.key };
    const { id } = await send("post", "/apps/{app}/jobs/{name}/runs", nameOf(keyOf(job)), body, headers);
    if (id) go(runLink(id));
  };
  const name = keyOf(job);
  return (
    <Dialog
      title={earlier ? t("Rerun {name}", { name }) : t("Run {name}", { name })}
      action={{ text: t("Run now"), run }}
      onClose={onClose}
    >
      <Field label={t("Params")} name="params" hint={t("For this run only.")}>
        <TextArea className="mono" value={params} onChange={setParams} />
      </Field>
      <div className="fields">
        <Field label={t("Executor")} name="executor">
          <Select value={executor} onChange={setExecutor} options={[["", t("As the job's route decides")], ...names]} />
        </Field>
        <Field label={t("Note")} name="note">
          <Input value={note} onChange={setNote} placeholder={t("Optional")} />
        </Field>
      </div>
      {tick && (
        <Check checked={isForTick} onChange={setForTick}>
          {t("Stand for the tick of {time}", { time: dateTime(tick) })}
        </Check>
      )}
      {isForTick && (
        <Check checked={force} onChange={setForce}>
          {t("Even if that tick has already run (with a new idempotency key)")}
        </Check>
      )}
    </Dialog>
  );
}
