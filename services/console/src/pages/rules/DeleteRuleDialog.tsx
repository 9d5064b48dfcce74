import { ifUnchanged, type Schema, send } from "../../api/client";
import { go } from "../../lib/router";
import { t } from "../../text/t";
import { Dependents } from "../../ui/Dependents";
import { type Closable, Dialog } from "../../ui/Dialog";

interface Props extends Closable {
  kind: Schema["RuleKind"];
  rule: Schema[`Named_${"Calendar" | "Pool" | "Blackout"}`];
}

export function DeleteRuleDialog({ kind, rule, onClose }: Props) {
  const { name, used_by } = rule;
  const run = async (): Promise<string> => {
    await send("delete", `/${kind}s/{name}`, { name }, undefined, ifUnchanged(rule));
    if (kind !== "blackout") go(`#/${kind}s`);
    return t("Deleted {name}.", { name });
  };
  return (
    <Dialog title={t("Delete {name}?", { name })} action={{ text: t("Delete"), danger: true, run }} onClose={onClose}>
      {kind === "blackout" ? (
        <p>{t("Runs that it holds back start at once. Ticks that it skipped stay skipped.")}</p>
      ) : (
        used_by.length === 0 && <p>{t("No job uses it.")}</p>
      )}
      <Dependents title={t("It cannot be deleted while these jobs use it:")} names={used_by} />
    </Dialog>
  );
}
