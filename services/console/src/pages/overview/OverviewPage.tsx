import type { ReactNode } from "react";
import type { Schema } from "../../api/client";
import { SLOWLY, useGet } from "../../api/hooks";
import { link, setQuery, useLocation } from "../../lib/router";
import { STATUSES } from "../../text/codes";
import { count, duration, iso, period } from "../../text/format";
import { t, word } from "../../text/t";
import { Segments } from "../../ui/Button";
import { AppFilter, TagFilter } from "../../ui/filters";
import { List } from "../../ui/List";
import { JobName, Relative } from "../../ui/marks";
import { Card, Facts, Page } from "../../ui/Page";
import { Empty, Loaded } from "../../ui/states";
import { Attention, PausedApps, Unheard } from "./Attention";
import { BarChart } from "./BarChart";

const MINUTE = 60_000;
const RANGES = {
  "1h": { steps: 60, stepMs: MINUTE },
  "24h": { steps: 48, stepMs: 30 * MINUTE },
  "7d": { steps: 56, stepMs: 180 * MINUTE },
};
const OUTCOMES = ["succeeded", "skipped", "cancelled", "lost", "timed_out", "failed"];

export function OverviewPage() {
  const { app, range: asked } = useLocation().query;
  const range = asked === "1h" || asked === "7d" ? asked : "24h";
  const { steps, stepMs } = RANGES[range];
  const from = iso((Math.floor(Date.now() / stepMs) - steps + 1) * stepMs);
  const stats = useGet("/stats", { app, from, step: `${stepMs / MINUTE}m` }, { everyMs: 10_000, keep: true });
  const tallies = stats.data?.items;
  const endOf = (tally: Schema["Tally"]): string => iso(Date.parse(tally.from) + stepMs - 1);
  const ranges = (
    <Segments
      label={t("Time range")}
      value={range}
      options={[
        ["1h", period("1h")],
        ["24h", period("1d")],
        ["7d", period("7d")],
      ]}
      onChange={(range) => setQuery({ range })}
    />
  );
  return (
    <Page
      title={t("Overview")}
      actions={
        <>
          <AppFilter />
          {ranges}
        </>
      }
    >
      <PausedApps app={app} />
      <Unheard app={app} />
      <Figures app={app} tallies={tallies} />
      <div className="split">
        <Attention app={app} />
        <Upcoming app={app} />
      </div>
      <div className="halves">
        <Card title={t("Outcomes")}>
          <Loaded query={stats}>
            {({ items }) => (
              <BarChart
                series={OUTCOMES.map((status) => ({ tone: status, name: word(STATUSES, status) }))}
                bars={items.map((it) => ({
                  from: it.from,
                  href: link("/runs", { app, ended_from: iso(it.from), ended_to: endOf(it) }),
                  values: OUTCOMES.map((status) => it.outcomes[status] ?? 0),
                }))}
                format={count}
                stacked
              />
            )}
          </Loaded>
        </Card>
        <Card title={t("Lateness")} badge={<span className="hint">{t("From due time to start")}</span>}>
          <Loaded query={stats}>
            {({ items }) => (
              <BarChart
                series={[
                  { tone: "faint", name: t("Worst") },
                  { tone: "info", name: t("Mean") },
                ]}
                bars={items.map((it) => ({
                  from: it.from,
                  // Lateness is counted when a run starts, and not when it ends.
                  href: link("/runs", { app, from: it.from, to: endOf(it) }),
                  values: [it.most_lateness_ms, it.mean_lateness_ms],
                }))}
                format={duration}
              />
            )}
          </Loaded>
        </Card>
      </div>
    </Page>
  );
}

function Figures({ app, tallies }: { app?: string; tallies?: Schema["Tally"][] }) {
  const apps = useGet("/apps", {}, SLOWLY).data?.items.filter(({ name }) => !app || name === app);
  const sum = <T,>(items: T[] | undefined, of: (item: T) => number) => items?.reduce((sum, it) => sum + of(it), 0);
  const figure = (number: number | undefined, href: string, tone = "") =>
    number === undefined ? (
      "–"
    ) : (
      <a href={href} className={number && tone ? `tone-${tone} toned` : undefined}>
        {count(number)}
      </a>
    );
  const outcome = (status: string, tone?: string) =>
    figure(
      sum(tallies, (it) => it.outcomes[status] ?? 0),
      link("/runs", { app, status, ended_from: tallies?.[0]?.from }),
      tone,
    );
  const unusual = ["timed_out", "lost"].filter((status) => tallies?.some((it) => it.outcomes[status]));
  const started = sum(tallies, (it) => it.started);
  const lateness = sum(tallies, (it) => it.started * it.mean_lateness_ms) ?? 0;
  return (
    <Facts
      look="figures"
      items={[
        [word(STATUSES, "succeeded"), outcome("succeeded")],
        ...["failed", ...unusual].map((status): [string, ReactNode] => [
          word(STATUSES, status),
          outcome(status, "failed"),
        ]),
        [word(STATUSES, "skipped"), outcome("skipped")],
        [t("Mean lateness"), started ? duration(lateness / started) : "–"],
        [
          t("Jobs"),
          figure(
            sum(apps, (it) => it.jobs),
            link("/jobs", { app }),
          ),
        ],
        [
          t("Executors online"),
          figure(
            sum(apps, (it) => it.executors_online),
            link("/executors", { app }),
          ),
        ],
      ]}
    />
  );
}

function Upcoming({ app }: { app?: string }) {
  const { tag } = useLocation().query;
  const upcoming = useGet("/upcoming", { app, tag, limit: 8 }, { keep: true });
  return (
    <Card title={t("Up next")} actions={<TagFilter />} flush>
      <Loaded query={upcoming}>
        {({ items }) => (
          <List
            label={t("Up next")}
            rows={items}
            keyOf={({ job }) => job}
            look="upcoming"
            empty={
              <Empty icon="jobs" title={tag ? t("No job matches") : t("Nothing is scheduled")}>
                {t("Jobs appear here once they have a schedule and are not paused.")}
              </Empty>
            }
          >
            {({ job, at }) => (
              <>
                <JobName jobKey={job} />
                <Relative at={at} />
              </>
            )}
          </List>
        )}
      </Loaded>
    </Card>
  );
}
