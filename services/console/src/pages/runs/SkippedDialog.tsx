import type { Run, Schema } from "../../api/client";
import type { Closable } from "../../ui/Dialog";
import { DryRun, useDryRun } from "../job/DryRun";
import { FailuresDialog } from "./FailuresDialog";
import { failureKey } from "./failures";

/** A record of several skipped ticks is rerun as a backfill, so its dry run comes first. */
export function SkippedDialog({ run, ticks, onClose }: { run: Run; ticks: Schema["SkippedTicks"] } & Closable) {
  const request = { from: ticks.from, to: ticks.through, include_failed: true, before_created: true };
  const dryRun = useDryRun(`${run.app}/${run.job}`, request);
  return (
    <FailuresDialog verb="rerun" keys={[failureKey(run)]} disabled={!dryRun.data} onClose={onClose}>
      <DryRun query={dryRun} />
    </FailuresDialog>
  );
}
