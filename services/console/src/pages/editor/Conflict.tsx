import { type Job, keyOf, nameOf } from "../../api/client";
import { useGet } from "../../api/hooks";
import { t } from "../../text/t";
import { Button } from "../../ui/Button";
import { Differences } from "../../ui/Differences";
import { Note } from "../../ui/states";
import { changed, type Draft, differences, draftOf } from "./draft";

interface Props {
  base: Draft;
  mine: Draft;
  theirs: Job;
  onResolve(keepMine: boolean): void;
}

/** Shown when the job was saved by someone else during the editing. Nothing can be saved until it is answered. */
export function Conflict({ base, mine, theirs, onResolve }: Props) {
  const versions = useGet("/apps/{app}/jobs/{name}/versions", nameOf(keyOf(theirs))).data?.items;
  const name = versions?.find(({ revision }) => revision === theirs.revision)?.by ?? t("Someone");
  const stored = draftOf(theirs);
  const [byThem, apart] = [changed(base, stored), changed(mine, stored)];
  const clashes = changed(base, mine).filter((field) => byThem.includes(field) && apart.includes(field));
  return (
    <Note tone="error">
      <div className="stack">
        <strong>{t("{name} changed this job while you were editing it.", { name })}</strong>
        <Differences differences={differences(base, stored)} />
        {clashes.length > 0 && (
          <p>
            {t("You both changed {fields}. If you keep your changes, yours replace theirs there.", {
              fields: clashes.join(", "),
            })}
          </p>
        )}
        <div className="row">
          <Button onClick={() => onResolve(true)}>{t("Keep my changes on top of theirs")}</Button>
          <Button onClick={() => onResolve(false)}>{t("Discard my changes")}</Button>
        </div>
      </div>
    </Note>
  );
}
