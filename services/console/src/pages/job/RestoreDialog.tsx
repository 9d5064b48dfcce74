import { ifUnchanged, type Job, nameOf, type Schema, send } from "../../api/client";
import { differences } from "../../lib/draft";
import { t } from "../../text/t";
import { type Closable, Dialog } from "../../ui/Dialog";
import { Differences } from "../../ui/Differences";
import { DEFAULTS, draftOf } from "../editor/draft";
import { lastSaved } from "../editor/lastSaved";
import { TakeoverNote } from "./source";
import { useLatest } from "./useLatest";

interface Props extends Closable {
  jobKey: string;
  job?: Job;
  version: Schema["Version"];
}

export function RestoreDialog({ jobKey, job, version, onClose }: Props) {
  const [latest, changeNote] = useLatest(jobKey, job);
  const [name, revision] = [nameOf(jobKey), String(version.revision)];
  const run = async (): Promise<string> => {
    const route = "/apps/{app}/jobs/{name}/versions/{revision}/restore";
    lastSaved.set(await send("post", route, { ...name, revision }, undefined, ifUnchanged(latest)));
    return t("Restored revision {revision}.", { revision });
  };
  const changes = differences(latest ? draftOf(latest) : name, draftOf(version.job ?? {}), DEFAULTS);
  return (
    <Dialog
      title={t("Restore revision {revision}?", { revision })}
      action={{ text: t("Restore"), run }}
      onClose={onClose}
    >
      <p className="muted">
        {t("It is saved as a new revision, with these changes. The job stays paused or active as it is now.")}
      </p>
      <TakeoverNote job={latest} />
      {changeNote}
      <Differences differences={changes.filter(({ field }) => field !== "paused")} />
    </Dialog>
  );
}
