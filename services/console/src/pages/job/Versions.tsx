import { ifMatch, type Job, nameOf, type Schema, send } from "../../api/client";
import { useGet } from "../../api/hooks";
import { useCan } from "../../api/roles";
import { dateTime } from "../../text/format";
import { t } from "../../text/t";
import { Button } from "../../ui/Button";
import { Dialog, useDialog } from "../../ui/Dialog";
import { Differences } from "../../ui/Differences";
import { Badge } from "../../ui/marks";
import { Card } from "../../ui/Page";
import { Empty, Loaded } from "../../ui/states";
import { toast } from "../../ui/Toasts";
import { differences, draftOf } from "../editor/draft";
import { lastSaved } from "../editor/lastSaved";

export function Versions({ jobKey, job }: { jobKey: string; job?: Job }) {
  const name = nameOf(jobKey);
  const versions = useGet("/apps/{app}/jobs/{name}/versions", name);
  const mayRestore = useCan()("editor", name.app);
  const [dialog, open] = useDialog();
  const confirm =
    ({ revision, job: old }: Schema["Version"]) =>
    (close: () => void) => {
      const run = async (): Promise<void> => {
        const unchanged = job && ifMatch(job.revision);
        const restored = await send(
          "post",
          "/apps/{app}/jobs/{name}/versions/{revision}/restore",
          { ...name, revision },
          undefined,
          unchanged,
        );
        lastSaved.set(restored);
        toast(t("Restored revision {revision}.", { revision: String(revision) }));
      };
      const changes = differences(job ? draftOf(job) : name, draftOf(old ?? {})).filter(
        ({ field }) => field !== "paused",
      );
      return (
        <Dialog
          title={t("Restore revision {revision}?", { revision: String(revision) })}
          action={{ text: t("Restore"), run }}
          onClose={close}
        >
          <p className="muted">
            {t("It is saved as a new revision, with these changes. The job stays paused or active as it is now.")}
          </p>
          <Differences differences={changes} />
        </Dialog>
      );
    };
  return (
    <Card flush>
      <Loaded query={versions}>
        {({ items }) =>
          items.length === 0 ? (
            <Empty icon="audit" title={t("No versions are kept of this job")} />
          ) : (
            <ul className="list">
              {items.map((version) => (
                <li key={version.revision} className="version">
                  <div className="row">
                    <strong>{t("Revision {revision}", { revision: String(version.revision) })}</strong>
                    {version.revision === job?.revision && <Badge tone="info">{t("Current")}</Badge>}
                    {!version.job && <Badge tone="error">{t("Deleted")}</Badge>}
                    <span className="muted spring">
                      {[dateTime(version.at), version.by].filter(Boolean).join(" · ")}
                    </span>
                    {mayRestore && version.job && version.revision !== job?.revision && (
                      <Button icon="again" onClick={() => open(confirm(version))}>
                        {t("Restore")}
                      </Button>
                    )}
                  </div>
                  {version.job && (
                    <Differences
                      differences={
                        version === items.at(-1) ? differences(name, draftOf(version.job)) : version.differences
                      }
                    />
                  )}
                </li>
              ))}
            </ul>
          )
        }
      </Loaded>
      {dialog}
    </Card>
  );
}
