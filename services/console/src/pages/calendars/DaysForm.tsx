import { useState } from "react";
import { ifUnchanged, type Schema, send } from "../../api/client";
import { changed } from "../../lib/draft";
import { useLeaveWarning } from "../../lib/router";
import { t } from "../../text/t";
import { Button } from "../../ui/Button";
import { Conflict } from "../../ui/Conflict";
import { Form, Refusal } from "../../ui/Form";
import { useAction } from "../../ui/useAction";
import { useEdit } from "../../ui/useEdit";
import { listsOf, marksOf, toggled } from "./days";
import { Year } from "./Year";

type Calendar = Schema["Named_Calendar"];

/** The year view, and the saving of the days that were clicked in it. */
export function DaysForm({ calendar, mayEdit }: { calendar: Calendar; mayEdit: boolean }) {
  // The answer to a save can be newer than the last poll.
  const [saved, setSaved] = useState(calendar);
  const latest = saved.revision > calendar.revision ? saved : calendar;
  const { name, weekdays = [] } = latest;
  const edit = useEdit({ latest, draftOf: marksOf, blank: {} });
  const { draft, changes } = edit;
  const stored = marksOf(latest);
  // The page stays open, so with nothing to lose it goes on from what is stored.
  if (changes.length === 0 ? edit.conflict : changed(draft, stored).length === 0) edit.resolve(false);

  const save = async (): Promise<string> => {
    setSaved(await send("put", "/calendars/{name}", { name }, { ...latest, ...listsOf(draft) }, ifUnchanged(latest)));
    return t("Saved {name}.", { name });
  };
  const saving = useAction(save, { showsError: true });
  useLeaveWarning(changes.length > 0, t("Leave without saving your changes?"));
  const resolve = (keepMine: boolean): void => {
    edit.resolve(keepMine);
    saving.reset();
  };
  const toggle = (day: string): void => {
    if (saving.isPending) return;
    if (changes.length === 0) saving.reset();
    edit.setDraft(toggled(draft, stored, weekdays, day));
  };
  const conflict = saving.isPending ? undefined : edit.conflict;
  const n = new Set(changes.map((mark) => mark.slice(-10))).size;
  return (
    <Form className="stack" error={saving.error} onSubmit={saving.start}>
      <Year calendar={latest} marks={draft} onToggle={mayEdit ? toggle : undefined} />
      {n > 0 && (
        <div className="bulk stack close">
          {conflict ? (
            <Conflict conflict={conflict} onResolve={resolve} />
          ) : (
            <>
              <Refusal error={saving.error} />
              <div className="row">
                <strong className="spring">{t("{n} day changed|{n} days changed", { n })}</strong>
                <Button disabled={saving.isPending} onClick={() => resolve(false)}>
                  {t("Undo")}
                </Button>
                <Button once type="submit" look="primary" busy={saving.isPending}>
                  {t("Save")}
                </Button>
              </div>
            </>
          )}
        </div>
      )}
    </Form>
  );
}
