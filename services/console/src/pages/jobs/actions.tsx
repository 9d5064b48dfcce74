import { hasCode, type Job, keyOf, nameOf, send } from "../../api/client";
import { useChange } from "../../api/hooks";
import { t } from "../../text/t";
import { Button } from "../../ui/Button";
import { Dialog, useDialog } from "../../ui/Dialog";
import { errorText, toastError } from "../../ui/states";
import { toast } from "../../ui/Toasts";

type Verb = "pause" | "resume" | "runs";

const act = (verb: Verb, key: string): Promise<unknown> => send("post", `/apps/{app}/jobs/{name}/${verb}`, nameOf(key));

export function PauseButton({ job, compact }: { job: Job; compact?: boolean }) {
  const verb = job.paused ? "resume" : "pause";
  const change = useChange(() => act(verb, keyOf(job)), toastError);
  const text = job.paused ? t("Resume") : t("Pause");
  const look = compact ? ({ look: "quiet", label: text } as const) : { children: text };
  return <Button icon={verb} aria-busy={change.isPending} onClick={() => change.mutate()} {...look} />;
}

/** Acts on each chosen job. Those for which that fails stay chosen. */
export function BulkBar({ keys, onKeep }: { keys: string[]; onKeep(keys: string[]): void }) {
  const [dialog, open] = useDialog();
  const change = useChange(async ({ verb, keys }: { verb: Verb; keys: string[] }) => {
    const left = new Set(keys);
    const failures: string[] = [];
    for (const key of keys) {
      try {
        await act(verb, key);
        left.delete(key);
      } catch (error) {
        failures.push(`${key}: ${errorText(error as Error)}`);
        if (hasCode(error, "unreachable")) break;
      }
    }
    const n = keys.length - left.size;
    const done = {
      pause: t("Paused {n} job.|Paused {n} jobs.", { n }),
      resume: t("Resumed {n} job.|Resumed {n} jobs.", { n }),
      runs: t("Started {n} run.|Started {n} runs.", { n }),
    };
    if (n) toast(done[verb]);
    if (left.size)
      toast([t("{n} not done, and still selected.", { n: left.size }), ...failures.slice(0, 3)].join("\n"), "error");
    onKeep([...left]);
  });
  const confirmRun = (close: () => void) => (
    <Dialog
      title={t("Run {n} job now?|Run {n} jobs now?", { n: keys.length })}
      action={{ text: t("Run now"), run: () => change.mutateAsync({ verb: "runs", keys }) }}
      onClose={close}
    >
      <p className="muted">{keys.join(", ")}</p>
    </Dialog>
  );
  return (
    <fieldset className="row bulk" aria-label={t("Selected jobs")} disabled={change.isPending}>
      <strong>{t("{n} selected", { n: keys.length })}</strong>
      <Button icon="pause" onClick={() => change.mutate({ verb: "pause", keys })}>
        {t("Pause")}
      </Button>
      <Button icon="resume" onClick={() => change.mutate({ verb: "resume", keys })}>
        {t("Resume")}
      </Button>
      <Button icon="play" onClick={() => open(confirmRun)}>
        {t("Run now")}
      </Button>
      <Button icon="close" look="quiet" label={t("Clear the selection")} onClick={() => onKeep([])} />
      {dialog}
    </fieldset>
  );
}
