import type { Run } from "../../api/client";
import { setQuery, useLocation } from "../../lib/router";
import { STATUSES } from "../../text/codes";
import { count, duration } from "../../text/format";
import { t, word } from "../../text/t";
import { Segments } from "../../ui/Button";
import { type Options, Select } from "../../ui/fields";
import { Graph, type GraphNode } from "../../ui/graph/Graph";
import { Card } from "../../ui/Page";
import { chooseStep } from "./choice";
import { awaitsDecision, mostPressing, type Step } from "./steps";
import { TimeChart } from "./TimeChart";

function nodeOf(step: Step): GraphNode {
  const { name, after, status, items, began_at, ended_at } = step;
  const node = { name, after, isConditional: step.when !== "succeeded" };
  if (awaitsDecision(step)) return { ...node, icon: "user", tone: "warning", detail: t("Awaits approval") };
  const length = began_at && ended_at && status !== "skipped" && duration(Date.parse(ended_at) - Date.parse(began_at));
  const figure = items ? `${count(items.succeeded)}/${count(items.total)}` : length;
  return {
    ...node,
    icon: status,
    // A fan-out goes on after an item has failed.
    tone: items?.failed && !ended_at ? "failed" : status,
    detail: [word(STATUSES, status), figure].filter(Boolean).join(" · "),
    share: items?.total && status !== "succeeded" ? items.succeeded / items.total : undefined,
  };
}

export function StepsCard({ run, chosen }: { run: Run; chosen?: string }) {
  const { steps = [] } = run;
  const view = useLocation().query.view === "time" ? "time" : "graph";
  const toggle = (name: string): void => chooseStep(name === chosen ? undefined : name);
  const tally = [...Map.groupBy(steps, ({ status }) => status)].map(([status, alike]) => (
    <button
      key={status}
      type="button"
      className={`badge tone-${status}`}
      title={t("Go to the next such step")}
      onClick={() => chooseStep(alike[(alike.findIndex(({ name }) => name === chosen) + 1) % alike.length]?.name)}
    >
      {word(STATUSES, status)} {count(alike.length)}
    </button>
  ));
  const names: Options = steps.map(({ name }) => [name, name]);
  const actions = (
    <>
      <Select aria-label={t("Step")} value={chosen} onChange={chooseStep} options={[["", t("All steps")], ...names]} />
      <Segments
        label={t("View")}
        value={view}
        options={[
          ["graph", t("Graph")],
          ["time", t("Time chart")],
        ]}
        onChange={(to) => setQuery({ view: to === "time" ? to : null })}
      />
    </>
  );
  return (
    <Card title={t("Steps")} badge={tally} actions={actions} flush>
      {view === "time" ? (
        <TimeChart steps={steps} chosen={chosen} onChoose={toggle} />
      ) : (
        <Graph nodes={steps.map(nodeOf)} chosen={chosen} start={mostPressing(steps)?.name} onChoose={toggle} />
      )}
    </Card>
  );
}
