import { useRef, useState } from "react";
import { get, hasCode, isOpen, type Job, keyOf, type Run, type Schema, send } from "../../api/client";
import { useGet } from "../../api/hooks";
import { go, runLink } from "../../lib/router";
import { t } from "../../text/t";
import { type Closable, Dialog } from "../../ui/Dialog";
import { Check, Field, Input, TextArea } from "../../ui/fields";
import { RunId } from "../../ui/marks";
import { Note } from "../../ui/states";
import { TimeInput } from "../../ui/TimeInput";
import { ExecutorField } from "./ExecutorField";
import { inRanges, shardsLeft } from "./shards";

/** Shows what the rerun will have. Only what is changed here is sent, since the admin knows the rest exactly. */
export function RerunDialog({ job, run, onClose }: { job: Job; run: Run } & Closable) {
  const had = {
    params: run.params ?? run.by_hand?.params ?? job.params ?? "",
    executor: run.by_hand?.executor ?? "",
    scheduled_at: run.scheduled_at ?? "",
    parent_result: run.parent?.result ?? "",
  };
  const [draft, setDraft] = useState(had);
  const [note, setNote] = useState("");
  const [allShards, setAllShards] = useState(false);
  const [force, setForce] = useState(false);
  const [isSaidDone, setSaidDone] = useState(false);
  const bind = (name: keyof typeof had) => ({
    value: draft[name],
    onChange: (value: string): void => setDraft({ ...draft, [name]: value }),
  });

  // An earlier rerun may have done some of the shards, or all.
  const lastId = run.reruns?.at(-1);
  const lastRerun = useGet("/runs/{id}", { id: lastId ?? "", brief: true }, { enabled: Boolean(lastId) });
  const last = lastRerun.data ?? run;
  const isSameTick = !had.scheduled_at || Date.parse(draft.scheduled_at) === Date.parse(had.scheduled_at);
  const hasSucceeded = [run.status, last.status].includes("succeeded") || run.resolution?.kind === "mended";
  const isDone = isSaidDone || (isSameTick && hasSucceeded);
  const left = shardsLeft(last);
  const mayLeaveOut = !run.steps && isSameTick && !isDone && left.length < last.shards;

  const isUnanswered = useRef(false);
  const rerun = async (): Promise<undefined> => {
    // A try whose answer was lost may have made the rerun.
    const newest = isUnanswered.current
      ? (await get("/runs/{id}", { id: run.id, brief: true })).reruns?.at(-1)
      : lastId;
    if (newest && newest !== lastId) return void go(runLink(newest));
    const body: Schema["RerunRequest"] = {
      ...Object.fromEntries(Object.entries(draft).filter(([name, value]) => value !== had[name as keyof typeof had])),
      // Without it, the admin would resume a workflow's run.
      all_shards: Boolean(run.steps) || (mayLeaveOut && allShards) || undefined,
      force: (isDone && force) || undefined,
      note: note || undefined,
    };
    try {
      const { id } = await send("post", "/runs/{id}/rerun", { id: run.id }, body);
      if (id) go(runLink(id));
    } catch (error) {
      isUnanswered.current ||= hasCode(error, "unreachable");
      // Only the admin knows of every other run of the same work.
      if (hasCode(error, "already_ran") && !isOpen(last)) setSaidDone(true);
      throw error;
    }
  };
  const disabled = lastRerun.isLoading || (isSameTick && hasSucceeded && !force);
  return (
    <Dialog
      title={t("Rerun {name}", { name: keyOf(job) })}
      action={{ text: t("Rerun"), disabled, run: rerun }}
      onClose={onClose}
    >
      <p className="muted">
        {run.steps
          ? t("Starts a new run of all the job's present steps, also of those that have succeeded in this one.")
          : t("Repeats this run as it was, with the job's present handler or script.")}
      </p>
      <Field label={t("Params")} name="params">
        <TextArea className="mono" {...bind("params")} />
      </Field>
      {run.parent && (
        <Field label={t("Parent's result")} name="parent_result">
          <TextArea className="mono" {...bind("parent_result")} />
        </Field>
      )}
      {/* A task is known by its key, so another time would not be another tick. */}
      {had.scheduled_at && !run.task && (
        <Field
          label={t("Due")}
          name="scheduled_at"
          hint={!isSameTick && t("This runs another tick, and does not mend this one.")}
        >
          <TimeInput required {...bind("scheduled_at")} />
        </Field>
      )}
      <div className="fields">
        <ExecutorField job={job} {...bind("executor")} />
        <Field label={t("Note")} name="note">
          <Input value={note} onChange={setNote} placeholder={t("Optional")} />
        </Field>
      </div>
      {!run.steps && last.shards > 1 && (
        <strong>
          {mayLeaveOut && !allShards
            ? t("Of its {n} shards, only these numbers will run: {shards}.", { shards: inRanges(left), n: last.shards })
            : t("All shards will run.")}
        </strong>
      )}
      {mayLeaveOut && (
        <Check checked={allShards} onChange={setAllShards}>
          {t("Also the shards that have succeeded")}
        </Check>
      )}
      {isOpen(last) && (
        <Note tone="info">
          {t("A rerun is under way:")} <RunId id={last.id} />
        </Note>
      )}
      {isDone && (
        <Check checked={force} onChange={setForce}>
          {t("This work is done. Do it again, with a new idempotency key")}
        </Check>
      )}
    </Dialog>
  );
}
