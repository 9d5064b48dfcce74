import { useQuery } from "@tanstack/react-query";
import { get, ifUnchanged, keyOf, type Schema, send } from "../../api/client";
import { useGet } from "../../api/hooks";
import { allJobs } from "../../api/lists";
import { t } from "../../text/t";
import { Dependents } from "../../ui/Dependents";
import { type Closable, Dialog } from "../../ui/Dialog";
import { Loaded, Note } from "../../ui/states";

const MOST_JOBS = 10_000;

async function usersOf(channel: string, signal: AbortSignal) {
  const [{ items }, jobs] = await Promise.all([get("/apps", {}, signal), allJobs({}, MOST_JOBS, signal)]);
  const apps: string[] = [];
  for (const { name: app } of items) {
    if ((await get("/apps/{app}/settings", { app }, signal)).alerts?.includes(channel)) apps.push(app);
  }
  return { apps, jobs: jobs.filter((job) => job.alerts?.includes(channel)).map(keyOf), searched: jobs.length };
}

export function DeleteChannelDialog({ channel, onClose }: { channel: Schema["Channel"] } & Closable) {
  const { name } = channel;
  const channels = useGet("/channels", {}).data?.items ?? [];
  const users = useQuery({
    queryKey: ["users of a channel", name],
    queryFn: ({ signal }) => usersOf(name, signal),
    gcTime: 0,
    staleTime: "static",
  });
  const latest = channels.find((it) => it.name === name) ?? channel;
  const run = async (): Promise<string> => {
    await send("delete", "/channels/{name}", { name }, undefined, ifUnchanged(latest));
    return t("Deleted {name}.", { name });
  };
  return (
    <Dialog
      title={t("Delete {name}?", { name })}
      action={{ text: t("Delete"), danger: true, disabled: users.isPending, run }}
      onClose={onClose}
    >
      {latest.default && !channels.some((it) => it.default && it.name !== name) && (
        <Note tone="warning">{t("It is the only default channel. Alerts that name no other will reach nobody.")}</Note>
      )}
      <Loaded query={users}>
        {({ apps, jobs, searched }) => (
          <>
            <Dependents title={t("These apps alert through it:")} names={apps} />
            <Dependents title={t("These jobs alert through it:")} names={jobs} />
            {searched >= MOST_JOBS ? (
              <p>{t("Only the first {n} jobs were searched.", { n: searched })}</p>
            ) : (
              apps.length + jobs.length === 0 && <p>{t("No app or job names this channel.")}</p>
            )}
          </>
        )}
      </Loaded>
    </Dialog>
  );
}
