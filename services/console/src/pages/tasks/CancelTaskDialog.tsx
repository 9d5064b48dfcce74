import { send } from "../../api/client";
import { t } from "../../text/t";
import { type Closable, Dialog } from "../../ui/Dialog";
import { TASK, type TaskName } from "./tasks";

export function CancelTaskDialog({ name, onClose }: { name: TaskName } & Closable) {
  const { key } = name;
  const run = async (): Promise<string> => {
    await send("delete", TASK, name);
    return t("Cancelled the task {key}.", { key });
  };
  return (
    <Dialog
      title={t("Cancel the task {key}?", { key })}
      action={{ text: t("Cancel the task"), danger: true, run }}
      dismiss={t("Close")}
      onClose={onClose}
    >
      <p>{t("It will never start, unless it is set again. Once its first attempt has started, this is too late.")}</p>
    </Dialog>
  );
}
