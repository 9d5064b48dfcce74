import { ifUnchanged, type Job, keyOf, nameOf, send } from "../../api/client";
import { useGet } from "../../api/hooks";
import { go } from "../../lib/router";
import { t } from "../../text/t";
import { Dependents } from "../../ui/Dependents";
import { type Closable, Dialog } from "../../ui/Dialog";
import { Loaded, Note } from "../../ui/states";
import { useLatest } from "./useLatest";

export function DeleteDialog({ job, onClose }: { job: Job } & Closable) {
  const key = keyOf(job);
  const [latest, changeNote] = useLatest(key, job);
  const family = useGet("/apps/{app}/jobs/{name}/family", nameOf(key));
  const pending = latest?.state?.pending_tasks ?? 0;
  const run = async (): Promise<string> => {
    await send("delete", "/apps/{app}/jobs/{name}", nameOf(key), undefined, ifUnchanged(latest ?? job));
    go("#/jobs");
    return t("Deleted {name}.", { name: key });
  };
  return (
    <Dialog
      title={t("Delete {name}?", { name: key })}
      action={{ text: t("Delete"), danger: true, disabled: !family.isFetchedAfterMount || pending > 0, run }}
      onClose={onClose}
    >
      <p>{t("Its waiting runs are cancelled, and running attempts finish. It can be restored from its versions.")}</p>
      {pending > 0 && (
        <Note tone="warning">
          {t(
            "It cannot be deleted while it has {n} pending task.|It cannot be deleted while it has {n} pending tasks.",
            { n: pending },
          )}
          <p>
            {t("To cancel them all:")} <code>jetjob task cancel {key} --all</code>
          </p>
        </Note>
      )}
      <Loaded query={family}>
        {({ items }) => (
          <>
            <Dependents
              title={t("These jobs will go on naming it as a child:")}
              names={items.filter(({ child }) => child === key).map(({ parent }) => parent)}
            />
            <Dependents
              title={t("It will no longer start these children:")}
              names={items.filter(({ parent }) => parent === key).map(({ child }) => child)}
            />
          </>
        )}
      </Loaded>
      {changeNote}
    </Dialog>
  );
}
