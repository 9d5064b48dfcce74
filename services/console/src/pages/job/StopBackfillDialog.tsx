import { nameOf, send } from "../../api/client";
import { t } from "../../text/t";
import { type Closable, Dialog } from "../../ui/Dialog";

export function StopBackfillDialog({ jobKey, onClose }: { jobKey: string } & Closable) {
  const run = async (): Promise<string | undefined> => {
    const answer = await send("delete", "/apps/{app}/jobs/{name}/backfill", nameOf(jobKey));
    return "stopped" in answer ? t("Ticks and reruns dropped: {n}.", { n: answer.stopped }) : undefined;
  };
  return (
    <Dialog
      title={t("Stop the backfill of {name}?", { name: jobKey })}
      action={{ text: t("Stop the backfill"), danger: true, run }}
      onClose={onClose}
    >
      <p>{t("All of the job's backfills and reruns that have not started are dropped. What is running goes on.")}</p>
    </Dialog>
  );
}
