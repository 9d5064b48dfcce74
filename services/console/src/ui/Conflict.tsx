import { fieldName } from "../text/fields";
import { t } from "../text/t";
import { Button } from "./Button";
import { Differences } from "./Differences";
import { Note } from "./states";
import type { Edit } from "./useEdit";

interface Props {
  conflict: NonNullable<Edit<unknown>["conflict"]>;
  by?: string | null;
  /** Why the changes made here cannot be kept yet. */
  obstacle?: string;
  onResolve(keepMine: boolean): void;
}

/** What someone else saved during the editing. Only their changes scroll, so the buttons stay in sight. */
export function Conflict({ conflict: { theirs, clashes }, by, obstacle, onResolve }: Props) {
  return (
    <Note tone="error">
      <div className="stack close">
        <strong>{t("{name} changed this while you were editing it.", { name: by ?? t("Someone") })}</strong>
        {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
        <div className="theirs" tabIndex={0}>
          <Differences differences={theirs} />
        </div>
        {clashes.length > 0 && (
          <p>
            {t("You both changed {fields}. If you keep your changes, yours replace theirs there.", {
              fields: clashes.map(fieldName).join(", "),
            })}
          </p>
        )}
        {obstacle && <p>{obstacle}</p>}
        <div className="row">
          <Button once disabled={Boolean(obstacle)} onClick={() => onResolve(true)}>
            {t("Keep my changes on top of theirs")}
          </Button>
          <Button once onClick={() => onResolve(false)}>
            {t("Discard my changes")}
          </Button>
        </div>
      </div>
    </Note>
  );
}
