import type { ReactNode } from "react";
import { Steady } from "./Steady";
import { useSome } from "./useSome";

interface Props<Row> {
  label: string;
  rows: Row[];
  keyOf(row: Row): string | number;
  /** The class of each item. */
  look: string;
  atFirst?: number;
  empty: ReactNode;
  children(row: Row): ReactNode;
}

/** For rows that have no columns. */
export function List<Row>({ label, rows, keyOf, look, atFirst = 100, empty, children }: Props<Row>) {
  const [some, more] = useSome(label, rows, atFirst);
  if (rows.length === 0) return empty;
  return (
    <>
      <Steady rows={some} keyOf={keyOf}>
        {(shown) => (
          <ul className="list" aria-label={label}>
            {shown.map((row) => (
              <li key={keyOf(row)} className={look}>
                {children(row)}
              </li>
            ))}
          </ul>
        )}
      </Steady>
      {more}
    </>
  );
}
