import { useState } from "react";
import { isOpen, type Run, type Schema } from "../../api/client";
import { useGet } from "../../api/hooks";
import { writeJson } from "../../lib/json";
import { setQuery, useLocation } from "../../lib/router";
import { STATUSES } from "../../text/codes";
import { count } from "../../text/format";
import { t, word } from "../../text/t";
import { Button } from "../../ui/Button";
import { TextFilter } from "../../ui/filters";
import { Status } from "../../ui/marks";
import { Card, Facts } from "../../ui/Page";
import { Empty, Loaded } from "../../ui/states";
import { Table } from "../../ui/Table";
import { Attempts } from "../runs/Attempts";
import { Log } from "../runs/Log";
import { Json } from "./Json";
import { reopenings, type Step } from "./steps";

type Item = Schema["Item"];

const KINDS = ["succeeded", "failed", "running", "waiting"] as const;
const PAGE = 50;

/** A fan-out: its counts, which open into a list, whose rows open into an item. The log is of what is open. */
export function Items({ run, step, counts }: { run: Run; step: Step; counts: Schema["ItemCounts"] }) {
  const { items: filter, item: asked = "" } = useLocation().query;
  const index = /^\d+$/.test(asked) && Number(asked) < counts.total ? Number(asked) : undefined;
  // The API pages only forwards, so the way back is kept here.
  const [turned, setTurned] = useState({ filter, cursors: [] as string[] });
  const cursors = turned.filter === filter ? turned.cursors : [];
  const status = KINDS.find((kind) => kind === filter);
  const [part, everyMs] = [{ id: run.id, step: step.name }, isOpen(run) ? 2000 : 5000];
  const query = useGet(
    "/runs/{id}/steps/{step}/items",
    { ...part, status, limit: PAGE, cursor: cursors.at(-1) },
    { enabled: Boolean(filter) && index === undefined, keep: true, everyMs },
  );
  const next = query.isPlaceholderData ? undefined : query.data?.next_cursor;
  // A cursor is the place of its page's first item.
  const one = useGet(
    "/runs/{id}/steps/{step}/items",
    { ...part, cursor: index, limit: 1 },
    { enabled: index !== undefined, everyMs },
  );
  const item = one.data?.items[0];

  const opener = (kind: string, text: string, n: number) => (
    <Button
      key={kind}
      aria-pressed={filter === kind}
      onClick={() => setQuery({ items: filter === kind ? null : kind, item: null })}
    >
      {text} <span className={`toned tone-${n > 0 ? kind : "plain"}`}>{count(n)}</span>
    </Button>
  );
  const pager = filter && index === undefined && (cursors.length > 0 || query.data?.next_cursor) && (
    <>
      <Button disabled={cursors.length === 0} onClick={() => setTurned({ filter, cursors: cursors.slice(0, -1) })}>
        {t("Previous")}
      </Button>
      <Button disabled={!next} onClick={() => next && setTurned({ filter, cursors: [...cursors, next] })}>
        {t("Next")}
      </Button>
    </>
  );
  return (
    <>
      <Card
        title={t("Items")}
        actions={
          <>
            <TextFilter name="item" label={t("Item's number")} />
            {pager}
          </>
        }
        flush
      >
        <div className="padded">
          <div className="shares">
            {KINDS.map(
              (kind) =>
                counts[kind] > 0 && <i key={kind} className={`tone-${kind}`} style={{ flexGrow: counts[kind] }} />,
            )}
          </div>
          <div className="row">
            {opener("all", t("All"), counts.total)}
            {KINDS.map((kind) => opener(kind, word(STATUSES, kind), counts[kind]))}
          </div>
        </div>
        {index !== undefined ? (
          <Loaded query={one}>{() => item && <OneItem item={item} />}</Loaded>
        ) : (
          filter && <Loaded query={query}>{({ items }) => <ItemTable items={items} />}</Loaded>
        )}
      </Card>
      {(item || index === undefined) && <Log key={`${index} ${reopenings(run)}`} run={run} step={step} item={item} />}
      {item?.attempts[0] && <Attempts attempts={item.attempts} />}
    </>
  );
}

const inBrief = (value: unknown): string => writeJson(value).slice(0, 200);

function ItemTable({ items }: { items: Item[] }) {
  return (
    <Table
      label={t("Items")}
      rows={items}
      keyOf={({ index }) => index}
      empty={<Empty icon="search" title={t("No item matches")} />}
      columns={[
        {
          head: "#",
          look: "tight",
          cell: ({ index }) => (
            <button
              type="button"
              className="link whole-row"
              aria-label={t("Item {index}", { index: String(index) })}
              onClick={() => setQuery({ item: index })}
            >
              {index}
            </button>
          ),
        },
        { head: t("Status"), look: "tight bare", cell: ({ status }) => <Status status={status} /> },
        { head: t("Element"), look: "tight", cell: ({ item }) => <div className="clip mono">{inBrief(item)}</div> },
        { head: t("Attempts"), look: "tight end", cell: ({ attempts }) => attempts.length },
        {
          head: t("Result"),
          look: "grow",
          cell: ({ output, attempts }) => {
            const last = attempts.at(-1);
            return output === null ? (
              last?.message.slice(0, 300) || last?.reason?.message
            ) : (
              <code>{inBrief(output)}</code>
            );
          },
        },
      ]}
    />
  );
}

function OneItem({ item }: { item: Item }) {
  return (
    <div className="padded">
      <div className="row">
        <strong>{t("Item {index}", { index: String(item.index) })}</strong>
        <Status status={item.status} />
        <span className="spring" />
        <Button icon="close" label={t("Close")} onClick={() => setQuery({ item: null })} />
      </div>
      <Facts
        look="pairs"
        items={[
          [t("Element"), <Json key="element" value={item.item} />],
          [t("Output"), item.output !== null && <Json key="output" value={item.output} />],
        ]}
      />
    </div>
  );
}
