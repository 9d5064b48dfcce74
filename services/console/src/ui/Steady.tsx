import { type ReactNode, use, useRef, useState } from "react";
import { refreshes } from "../api/hooks";
import { useHash } from "../lib/router";
import { useStore } from "../lib/store";
import { t } from "../text/t";
import { Button } from "./Button";
import { IsStandIn } from "./states";

interface Props<Row> {
  rows: Row[];
  keyOf(row: Row): string | number;
  children(rows: Row[]): ReactNode;
}

/**
 * While the pointer is on a list, its rows are renewed but none comes, goes or moves, or a click could land on the
 * neighbour. What the reader asks for, by a filter or a change, is shown at once.
 */
export function Steady<Row>({ rows, keyOf, children }: Props<Row>) {
  const [isPointedAt, setPointedAt] = useState(false);
  const basis = [useHash(), use(IsStandIn), useStore(refreshes)].join();
  const held = useRef({ rows, basis });
  const latest = new Map(rows.map((row) => [keyOf(row), row]));
  const holds = isPointedAt && basis === held.current.basis;
  const shown = holds ? held.current.rows.map((row) => latest.get(keyOf(row)) ?? row) : rows;
  held.current = { rows: shown, basis };
  const isBehind = shown.length !== rows.length || shown.some((row, place) => row !== rows[place]);
  return (
    <div
      className="steady"
      onPointerMove={({ pointerType }) => setPointedAt(pointerType !== "touch")}
      onPointerLeave={() => setPointedAt(false)}
    >
      {children(shown)}
      {isBehind && holds && (
        <Button icon="again" onClick={() => setPointedAt(false)}>
          {t("Show the changes")}
        </Button>
      )}
    </div>
  );
}
