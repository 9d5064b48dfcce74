import { useEffect, useRef } from "react";
import { type Job, keyOf } from "../../api/client";
import { useStore } from "../../lib/store";
import { t } from "../../text/t";
import { Advice } from "../../ui/Advice";
import { Note } from "../../ui/states";
import { lastSaved } from "../editor/lastSaved";

export function Warnings({ job }: { job: Job }) {
  const saved = useStore(lastSaved);
  useEffect(() => () => lastSaved.set(undefined), []);
  const current = job.warnings ?? [];
  // A lack of executors is in both, and must go once it is mended.
  const lacks = useRef(new Set<string>()).current;
  for (const warning of current) lacks.add(warning);
  const ofSaving = saved && keyOf(saved) === keyOf(job) && saved.revision === job.revision ? saved.warnings : [];
  const note = (headline: string, warnings: string[]) =>
    warnings.length > 0 && (
      <Note tone="warning">
        <strong>{headline}</strong>
        {warnings.map((warning) => (
          <div key={warning} lang="en">
            <Advice text={warning} />
          </div>
        ))}
      </Note>
    );
  return (
    <>
      {note(t("No online executor can run this job."), current)}
      {note(t("It is saved, but may not run as you expect."), ofSaving?.filter((it) => !lacks.has(it)) ?? [])}
    </>
  );
}
