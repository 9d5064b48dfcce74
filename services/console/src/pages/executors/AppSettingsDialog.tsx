import { type Schema, send } from "../../api/client";
import { useGet } from "../../api/hooks";
import { t } from "../../text/t";
import { type Closable, Dialog } from "../../ui/Dialog";
import { Field, Input } from "../../ui/fields";
import { Loaded, Loading } from "../../ui/states";
import { useEdit } from "../../ui/useEdit";
import { ChannelChecks } from "../alerts/ChannelChecks";

type Settings = Schema["AppSettingsView"];

const draftOf = ({ alerts = [], min_executors }: Settings) => ({ alerts, min_executors: String(min_executors || "") });

export function AppSettingsDialog({ app, onClose }: { app: string } & Closable) {
  const query = useGet("/apps/{app}/settings", { app });
  const title = t("Alert settings of {name}", { name: app });
  // A copy from the cache could be old, and editing would begin with a conflict.
  return query.data && query.isFetchedAfterMount ? (
    <Editing app={app} title={title} latest={query.data} onClose={onClose} />
  ) : (
    <Dialog title={title} onClose={onClose}>
      <Loaded query={query}>{() => <Loading />}</Loaded>
    </Dialog>
  );
}

function Editing({ app, title, latest, onClose }: { app: string; title: string; latest: Settings } & Closable) {
  const edit = useEdit({ latest, draftOf, blank: draftOf(latest) });
  const { draft, setDraft } = edit;
  const run = async (): Promise<string> => {
    const settings = { alerts: draft.alerts, min_executors: Number(draft.min_executors) };
    await send("put", "/apps/{app}/settings", { app }, settings, edit.condition);
    return t("Saved {name}.", { name: app });
  };
  return (
    <Dialog title={title} action={{ text: t("Save"), run }} edit={edit} onClose={onClose}>
      <p className="muted">
        {t("These channels hear of the app's trouble, and of its jobs that name no channels of their own.")}{" "}
        {t("With none chosen, the default channels do.")}
      </p>
      <ChannelChecks value={draft.alerts} onChange={(alerts) => setDraft({ ...draft, alerts })} />
      <Field label={t("Alert if fewer executors are online than")} name="min_executors">
        <Input
          inputMode="numeric"
          placeholder="0"
          value={draft.min_executors}
          problem={!/^\d{0,9}$/.test(draft.min_executors) && t("Use a whole number.")}
          onChange={(typed) => setDraft({ ...draft, min_executors: typed.trim() })}
        />
      </Field>
    </Dialog>
  );
}
