import { ApiError, get } from "../../api/client";
import { dateTime } from "../../text/format";
import { t } from "../../text/t";
import { type Closable, Dialog } from "../../ui/Dialog";
import { setTask, TASK, type TaskName } from "./tasks";
import { useWhen } from "./useWhen";

export function MoveTaskDialog({ name, at, onClose }: { name: TaskName; at?: string | null } & Closable) {
  const [when, whenFields] = useWhen(at);
  const { key } = name;
  const run = async (): Promise<string> => {
    // Setting a task replaces all of it and revives a cancelled one, so what the page last read will not do.
    const { status, params, pool_key } = await get(TASK, name);
    if (status === "cancelled") throw new ApiError("task_cancelled", "");
    const moved = await setTask(name, { ...when, params, pool_key });
    return t("The task {key} is due at {time}.", { key, time: moved.at ? dateTime(moved.at) : "" });
  };
  return (
    <Dialog title={t("Move the task {key}", { key })} action={{ text: t("Move"), run }} onClose={onClose}>
      <p className="muted">{t("It keeps its params and its pool key.")}</p>
      {whenFields}
    </Dialog>
  );
}
