import { useRef, useState } from "react";
import { hasCode, keyOf, nameOf, type Params, send } from "../../api/client";
import { allJobs } from "../../api/lists";
import { useCan } from "../../api/roles";
import { randomKey } from "../../lib/random";
import { t } from "../../text/t";
import { ActionButton } from "../../ui/ActionButton";
import { Button } from "../../ui/Button";
import { Dependents } from "../../ui/Dependents";
import { Dialog, useDialog } from "../../ui/Dialog";
import { SelectionBar } from "../../ui/selecting";
import { errorText } from "../../ui/states";
import { toast } from "../../ui/Toasts";

type Verb = "pause" | "resume" | "runs";

const doneText = (verb: Verb, n: number): string =>
  ({
    pause: t("Paused {n} job.|Paused {n} jobs.", { n }),
    resume: t("Resumed {n} job.|Resumed {n} jobs.", { n }),
    runs: t("Started {n} run.|Started {n} runs.", { n }),
  })[verb];

interface Props {
  keys: string[];
  filter: Params<"/jobs">;
  /** Whether jobs match that are not on this page. */
  hasOtherPages: boolean;
  /** How many of the chosen jobs are not on this page. */
  unseen: number;
  onChoose(keys: string[]): void;
}

/** Acts on each chosen job. Those for which that fails stay chosen. */
export function BulkBar({ keys, filter, hasOtherPages, unseen, onChoose }: Props) {
  const [dialog, open] = useDialog();
  const can = useCan();
  const [progress, setProgress] = useState<string>();
  // Trying again, after an answer was lost, must not start a second run.
  const runKeys = useRef(new Map<string, string>()).current;

  const apply = async (verb: Verb): Promise<string | undefined> => {
    setProgress(t("Loading…"));
    try {
      // Read afresh, so that a job that is as wanted already is not counted as changed.
      const settled = verb === "runs" ? [] : await allJobs({ ...filter, paused: verb === "pause" });
      const already = new Set(settled.map(keyOf));
      const wanted = keys.filter((key) => !already.has(key));
      const left = new Set(wanted);
      const failures: string[] = [];
      for (const [done, key] of wanted.entries()) {
        setProgress(`${done} / ${wanted.length}`);
        try {
          const runKey = runKeys.get(key) ?? randomKey();
          if (verb === "runs") runKeys.set(key, runKey);
          const headers = verb === "runs" ? { "Idempotency-Key": runKey } : undefined;
          await send("post", `/apps/{app}/jobs/{name}/${verb}`, nameOf(key), undefined, headers);
          runKeys.delete(key);
          left.delete(key);
        } catch (error) {
          failures.push(`${key}: ${errorText(error as Error)}`);
          if (hasCode(error, "unreachable") || hasCode(error, "unauthorized")) break;
        }
      }
      if (left.size)
        toast([t("{n} not done, and still selected.", { n: left.size }), ...failures.slice(0, 3)].join("\n"), "error");
      onChoose([...left]);
      const [changed, same] = [wanted.length - left.size, keys.length - wanted.length];
      const texts = [changed && doneText(verb, changed), same && t("{n} needed no change.", { n: same })];
      return texts.filter(Boolean).join(" ");
    } finally {
      setProgress(undefined);
    }
  };

  // Runs are asked about first, and so is a change to jobs that are out of sight.
  const control = (verb: Verb, text: string) => {
    const look = { icon: verb === "runs" ? "play" : verb, disabled: Boolean(progress), children: text } as const;
    if (verb !== "runs" && unseen === 0) return <ActionButton {...look} run={() => apply(verb)} />;
    const confirm = (close: () => void) => (
      <Dialog title={text} action={{ text, run: () => apply(verb) }} onClose={close}>
        <Dependents title={t("{n} job|{n} jobs", { n: keys.length })} names={keys} />
      </Dialog>
    );
    return <Button {...look} onClick={() => open(confirm)} />;
  };
  const findAll = async (): Promise<string[]> =>
    (await allJobs(filter)).filter((job) => can("operator", job.app)).map(keyOf);
  return (
    <SelectionBar
      label={t("Selected jobs")}
      count={keys.length}
      unseen={unseen}
      progress={progress}
      findAll={hasOtherPages ? findAll : undefined}
      onChoose={onChoose}
    >
      {control("pause", t("Pause"))}
      {control("resume", t("Resume"))}
      {control("runs", t("Run now"))}
      {dialog}
    </SelectionBar>
  );
}
