import { type Job, keyOf, nameOf, type Schema } from "../../api/client";
import { t } from "../../text/t";
import { Button } from "../../ui/Button";
import type { Opener } from "../../ui/Dialog";
import { CancelTaskDialog } from "./CancelTaskDialog";
import { MoveTaskDialog } from "./MoveTaskDialog";

interface Props {
  job: Job;
  task: Schema["TaskView"];
  /** The page holds the dialog, which must outlast the row of a task that fires. */
  open: Opener;
  compact?: boolean;
}

export function TaskActions({ job, task: { key, at, status, run_status }, open, compact }: Props) {
  const name = { ...nameOf(keyOf(job)), key };
  const look = (text: string) => (compact ? ({ look: "quiet", label: text } as const) : { children: text });
  return (
    <>
      {status === "pending" && (
        <Button
          icon="edit"
          {...look(t("Move"))}
          onClick={() => open((close) => <MoveTaskDialog name={name} at={at} onClose={close} />)}
        />
      )}
      {(status === "pending" || run_status === "waiting") && (
        <Button
          icon="cancelled"
          {...look(t("Cancel the task"))}
          onClick={() => open((close) => <CancelTaskDialog name={name} onClose={close} />)}
        />
      )}
    </>
  );
}
