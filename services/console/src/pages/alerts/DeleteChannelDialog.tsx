import { ifUnchanged, type Schema, send } from "../../api/client";
import { useGet } from "../../api/hooks";
import { t } from "../../text/t";
import { Dependents } from "../../ui/Dependents";
import { type Closable, Dialog } from "../../ui/Dialog";
import { Loaded, Note } from "../../ui/states";

export function DeleteChannelDialog({ channel, onClose }: { channel: Schema["Channel"] } & Closable) {
  const { name } = channel;
  const channels = useGet("/channels", {}).data?.items ?? [];
  const users = useGet("/channels/{name}/users", { name });
  const latest = channels.find((it) => it.name === name) ?? channel;
  const run = async (): Promise<string> => {
    await send("delete", "/channels/{name}", { name }, undefined, ifUnchanged(latest));
    return t("Deleted {name}.", { name });
  };
  return (
    <Dialog
      title={t("Delete {name}?", { name })}
      action={{ text: t("Delete"), danger: true, disabled: !users.isFetchedAfterMount, run }}
      onClose={onClose}
    >
      {latest.default && !channels.some((it) => it.default && it.name !== name) && (
        <Note tone="warning">{t("It is the only default channel. Alerts that name no other will reach nobody.")}</Note>
      )}
      <Loaded query={users}>
        {({ apps, jobs, has_more }) => (
          <>
            <Dependents title={t("These apps alert through it:")} names={apps} />
            <Dependents title={t("These jobs alert through it:")} names={jobs} />
            {has_more ? (
              <p>{t("More name it than are counted here.")}</p>
            ) : (
              apps.length + jobs.length === 0 && <p>{t("No app or job names this channel.")}</p>
            )}
          </>
        )}
      </Loaded>
    </Dialog>
  );
}
