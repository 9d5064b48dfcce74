import { type ReactNode, useState } from "react";
import { setQuery, useLocation } from "../lib/router";
import { t } from "../text/t";
import { Button } from "./Button";

export interface Column<Row> {
  head: ReactNode;
  cell(row: Row): ReactNode;
  /** Any of `wide` (hidden on a phone), `widest` (also on a laptop), `end`, `tight` and `grow`. */
  look?: string;
}

interface TableProps<Row> {
  rows: Row[];
  keyOf(row: Row, index: number): string | number;
  columns: (Column<Row> | false)[];
  empty?: ReactNode;
}

export function Table<Row>({ rows, keyOf, columns, empty }: TableProps<Row>) {
  const [shown, more] = useSome(rows, 100);
  if (rows.length === 0) return empty;
  const given = columns.flatMap((column, place) => (column ? [{ ...column, place }] : []));
  return (
    <div className="scroll">
      <table>
        <thead>
          <tr>
            {given.map(({ head, look, place }) => (
              <th key={place} className={look} scope="col">
                {head}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {shown.map((row, index) => (
            <tr key={keyOf(row, index)}>
              {given.map(({ cell, look, place }) => (
                <td key={place} className={look}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {more}
    </div>
  );
}

/** The start of a list that came whole, and a button that shows more of it. */
export function useSome<T>(items: T[], atFirst: number): [T[], ReactNode] {
  const [most, setMost] = useState(atFirst);
  const more = items.length > most && (
    <div className="more">
      <Button look="quiet" onClick={() => setMost(most + 100)}>
        {t("Show more ({n} left)", { n: items.length - most })}
      </Button>
    </div>
  );
  return [items.slice(0, most), more];
}

/** Pages by the `cursor` in the address. The API pages only forwards, so the way back is remembered here. */
export function Pager({ next, back = t("Previous"), onward = t("Next") }: PagerProps) {
  const { cursor } = useLocation().query;
  const [earlier, setEarlier] = useState<(string | undefined)[]>([]);
  if (!cursor && !next) return null;
  const turn = (to: string | null | undefined, trail: typeof earlier): void => {
    setEarlier(trail);
    setQuery({ cursor: to });
    scrollTo(0, 0);
  };
  return (
    <div className="pager">
      <Button disabled={!cursor} onClick={() => turn(earlier.at(-1), earlier.slice(0, -1))}>
        {back}
      </Button>
      <Button disabled={!next} onClick={() => turn(next, [...earlier.slice(-1000), cursor])}>
        {onward}
      </Button>
    </div>
  );
}

interface PagerProps {
  next: string | null | undefined;
  back?: string;
  onward?: string;
}
