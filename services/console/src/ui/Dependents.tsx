import { t } from "../text/t";
import { Note } from "./states";

const MOST_NAMED = 20;

/** For a dialog that deletes: what depends on the record, if anything does. */
export function Dependents({ title, names }: { title: string; names: string[] }) {
  if (names.length === 0) return null;
  const rest = names.length - MOST_NAMED;
  return (
    <Note tone="warning">
      <strong>{title}</strong>
      <p>
        {names.slice(0, MOST_NAMED).join(", ")} {rest > 0 && t("and {n} more", { n: rest })}
      </p>
    </Note>
  );
}
