import { SLOWLY, useGet } from "../../api/hooks";
import { t } from "../../text/t";
import { Complaints } from "../../ui/complaints";
import { Checks } from "../../ui/fields";

export function ChannelChecks({ value, onChange }: { value: string[]; onChange(names: string[]): void }) {
  const channels = useGet("/channels", {}, SLOWLY).data?.items.filter(({ kind }) => kind !== "ping");
  return (
    <div className="field" data-field="alerts">
      <Checks
        label={t("Channels")}
        options={channels?.map(({ name }) => [name, name]) ?? []}
        value={value}
        onChange={onChange}
      />
      {channels?.length === 0 && (
        <p className="hint">{t("There are no channels yet. An administrator adds them on the Alerts page.")}</p>
      )}
      <Complaints name="alerts" />
    </div>
  );
}
