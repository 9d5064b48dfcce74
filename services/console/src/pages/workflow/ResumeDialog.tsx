import { useState } from "react";
import { type Run, send } from "../../api/client";
import { allOn } from "../../lib/shape";
import { t } from "../../text/t";
import { Dependents } from "../../ui/Dependents";
import { type Closable, Dialog } from "../../ui/Dialog";
import { NoteField } from "./NoteField";
import { isUnfinished } from "./steps";

export function ResumeDialog({ run: { id, steps = [] }, from, onClose }: { run: Run; from?: string } & Closable) {
  const [note, setNote] = useState("");
  const run = async (): Promise<string> => {
    await send("post", "/runs/{id}/resume", { id }, { from, note: note.trim() || undefined });
    return t("The run has been resumed.");
  };
  const redone = from ? [...steps.filter(({ name }) => name === from), ...allOn("after", steps, from)] : [];
  return (
    <Dialog
      title={from ? t("Resume from {step}?", { step: from }) : t("Resume this run?")}
      action={{ text: t("Resume the run"), run }}
      onClose={onClose}
    >
      <p>
        {from
          ? t("This step and all after it are done again, in the same run.")
          : t("What failed or never ran is run, in the same run. Steps and items that succeeded keep their outputs.")}
      </p>
      <Dependents
        title={t("These steps have succeeded, and are done again:")}
        names={redone.filter(({ status }) => status === "succeeded").map(({ name }) => name)}
      />
      <Dependents
        title={t("These steps did not succeed, and are tried again:")}
        names={(from ? redone : steps).filter(isUnfinished).map(({ name }) => name)}
      />
      <NoteField value={note} onChange={setNote} />
    </Dialog>
  );
}
