import type { ReactNode } from "react";
import type { Selection } from "../lib/selection";
import { t } from "../text/t";
import { ActionButton } from "./ActionButton";
import { Button } from "./Button";
import type { Column } from "./Table";

/** The column of boxes for those `rows` that can be chosen, if there are any. */
export function pickColumn<Row>(
  [chosen, choose]: Selection,
  rows: Row[],
  keyOf: (row: Row) => string,
  nameOf: (row: Row) => string,
): Column<Row> | false {
  const offered = rows.map(keyOf);
  const box = (label: string, keys: string[]) => (
    <input
      type="checkbox"
      aria-label={label}
      checked={keys.every((key) => chosen.has(key))}
      onChange={({ target }) =>
        choose(target.checked ? [...chosen, ...keys] : [...chosen].filter((key) => !keys.includes(key)))
      }
    />
  );
  return (
    rows.length > 0 && {
      head: (
        <>
          {box(t("Select all on this page"), offered)}
          <span className="unseen">{t("Select all on this page")}</span>
        </>
      ),
      look: "tight pick",
      cell: (row) => offered.includes(keyOf(row)) && box(t("Select {name}", { name: nameOf(row) }), [keyOf(row)]),
    }
  );
}

interface BarProps {
  label: string;
  count: number;
  /** How many of the chosen rows are not on this page. */
  unseen: number;
  /** Shown in place of the count while the rows are being acted on. */
  progress?: string;
  /** Reads the keys of all rows that match, if some are on other pages. */
  findAll?(): Promise<string[]>;
  onChoose(keys: string[]): void;
  children: ReactNode;
}

export function SelectionBar({ label, count, unseen, progress, findAll, onChoose, children }: BarProps) {
  return (
    <fieldset className="row bulk" aria-label={label}>
      <strong role="status">
        {progress ?? t("{n} selected", { n: count })}
        {unseen > 0 && <small>{t("{n} not on this page", { n: unseen })}</small>}
      </strong>
      {findAll && (
        <ActionButton look="quiet" disabled={Boolean(progress)} run={async () => void onChoose(await findAll())}>
          {t("Select all that match")}
        </ActionButton>
      )}
      {children}
      <Button
        icon="close"
        look="quiet"
        label={t("Clear the selection")}
        disabled={Boolean(progress)}
        onClick={() => onChoose([])}
      />
    </fieldset>
  );
}
