import type { ReactNode } from "react";
import { t } from "../text/t";
import { Steady } from "./Steady";
import { useSome } from "./useSome";

export interface Column<Row> {
  head: ReactNode;
  cell(row: Row): ReactNode;
  /** Any of `lead` (it names the row), `tight`, `end`, `next`, `fill`, `grow`, and `widest` (left out on a laptop). */
  look?: string;
}

export const actionsColumn = <Row,>(cell: Column<Row>["cell"]): Column<Row> => ({
  head: <span className="unseen">{t("Actions")}</span>,
  look: "tight end actions",
  cell,
});

interface TableProps<Row> {
  label: string;
  rows: Row[];
  keyOf(row: Row): string | number;
  columns: (Column<NoInfer<Row>> | false)[];
  atFirst?: number;
  empty?: ReactNode;
}

/** On a narrow screen each row is a block, in which every cell has its column's name. */
export function Table<Row>({ label, rows, keyOf, columns, atFirst = 100, empty }: TableProps<Row>) {
  const [some, more] = useSome(label, rows, atFirst);
  if (rows.length === 0) return empty;
  const given = columns.flatMap((column, place) => (column ? [{ ...column, place }] : []));
  return (
    <>
      <Steady rows={some} keyOf={keyOf}>
        {(shown) => (
          <div className="scroll">
            <table aria-label={label}>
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
                {shown.map((row) => (
                  <tr key={keyOf(row)}>
                    {given.map(({ head, cell, look, place }) => (
                      <td key={place} className={look} data-head={typeof head === "string" ? head : undefined}>
                        {cell(row)}
                      </td>
                    ))}
                  </tr>
                ))}
              </tbody>
            </table>
          </div>
        )}
      </Steady>
      {more}
    </>
  );
}
