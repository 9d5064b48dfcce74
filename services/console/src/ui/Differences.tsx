import { diffLines } from "diff";
import type { Schema } from "../api/client";
import { fieldName, fieldValue } from "../text/fields";
import { Verbatim } from "./Verbatim";

const CONTEXT_LINES = 3;
const MARKS = { added: "+", removed: "−", same: " " };

function pieces(before: string, after: string): { kind: keyof typeof MARKS; lines: string[] }[] {
  const whole = [
    { value: before, removed: true, added: false },
    { value: after, removed: false, added: true },
  ];
  const changes = diffLines(before, after, { timeout: 100 }) ?? whole;
  return changes.map(({ value, added, removed }) => {
    const lines = value ? value.replace(/\n$/, "").split("\n") : [];
    if (added || removed) return { kind: added ? "added" : "removed", lines };
    if (lines.length > 2 * CONTEXT_LINES + 1) lines.splice(CONTEXT_LINES, lines.length - 2 * CONTEXT_LINES, "⋯");
    return { kind: "same", lines };
  });
}

function Change({ before, after }: { before: string; after: string }) {
  if (before.length + after.length < 120 && !`${before}${after}`.includes("\n")) {
    return (
      <span className="change">
        {before && <del>{before}</del>}
        {before && after && "→"}
        {after && <ins>{after}</ins>}
      </span>
    );
  }
  const numbered = pieces(before, after).map((piece, place) => ({ ...piece, place }));
  return (
    <Verbatim className="diff">
      {numbered.map(({ kind, lines, place }) => (
        <span key={place} className={kind}>
          {lines.map((line) => `${MARKS[kind]} ${line}\n`).join("")}
        </span>
      ))}
    </Verbatim>
  );
}

export function Differences({ differences }: { differences: Schema["Difference"][] }) {
  return (
    <dl className="differences">
      {differences.map(({ field, before, after }) => (
        <div key={field}>
          <dt title={field}>{fieldName(field)}</dt>
          <dd>
            <Change before={fieldValue(field, before)} after={fieldValue(field, after)} />
          </dd>
        </div>
      ))}
    </dl>
  );
}
