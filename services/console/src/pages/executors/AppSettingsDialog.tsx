import { useState } from "react";
import { type Schema, send } from "../../api/client";
import { useGet } from "../../api/hooks";
import { t } from "../../text/t";
import { type Closable, Dialog } from "../../ui/Dialog";
import { Field, Input } from "../../ui/fields";
import { Loaded } from "../../ui/states";
import { ChannelChecks } from "../alerts/ChannelChecks";

export function AppSettingsDialog({ app, onClose }: { app: string } & Closable) {
  const stored = useGet("/apps/{app}/settings", { app });
  const [changes, setChanges] = useState<Schema["AppSettings"]>({});
  const settings = { ...stored.data, ...changes };
  const run = () => send("put", "/apps/{app}/settings", { app }, settings);
  return (
    <Dialog
      title={t("Alert settings of {name}", { name: app })}
      action={stored.data && { text: t("Save"), run }}
      onClose={onClose}
    >
      <Loaded query={stored}>
        {() => (
          <>
            <p className="muted">
              {t("These channels hear of the app's trouble, and of its jobs that name no channels of their own.")}{" "}
              {t("With none chosen, the default channels do.")}
            </p>
            <ChannelChecks value={settings.alerts ?? []} onChange={(alerts) => setChanges({ ...changes, alerts })} />
            <Field label={t("Alert if fewer executors are online than")} name="min_executors">
              <Input
                type="number"
                min={0}
                placeholder="0"
                value={String(settings.min_executors || "")}
                onChange={(typed) => setChanges({ ...changes, min_executors: Number(typed) })}
              />
            </Field>
          </>
        )}
      </Loaded>
    </Dialog>
  );
}
