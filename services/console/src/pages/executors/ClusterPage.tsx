import type { Schema } from "../../api/client";
import { useGet } from "../../api/hooks";
import { EXECUTOR_STATES } from "../../text/codes";
import { bytes, count, duration } from "../../text/format";
import { t, word } from "../../text/t";
import { Badge, Meter, Relative } from "../../ui/marks";
import { Card, Facts, Page } from "../../ui/Page";
import { Loaded, Note } from "../../ui/states";
import { Table } from "../../ui/Table";

const OWNER_TONES = ["info", "succeeded", "lost", "timed_out", "cancelled"];

function Size({ used, limit }: { used: number; limit?: number | null }) {
  return limit ? <Meter share={used / limit} text={`${bytes(used)} / ${bytes(limit)}`} /> : bytes(used);
}

export function ClusterPage() {
  const cluster = useGet("/cluster", {});
  const health = useGet("/cluster/health", {}, { everyMs: 5000 });
  const owners = cluster.data?.owners ?? [];
  const ids = [...new Set(owners)].filter(Boolean).sort();
  const toneOf = (id: string | null): string =>
    id ? (OWNER_TONES[ids.indexOf(id) % OWNER_TONES.length] ?? "plain") : "error";
  const partitions = owners.map((owner, number) => ({ owner, number }));
  return (
    <Page title={t("Cluster")}>
      {cluster.data?.is_loading && (
        <Note tone="warning">{t("This admin is still loading older runs, so it shows only recent ones.")}</Note>
      )}
      <Loaded query={cluster}>
        {(it) => (
          <Facts
            items={[
              [t("Partitions owned"), `${owners.filter(Boolean).length} / ${it.partitions}`],
              [t("Default time zone"), it.zone],
              ["NATS", health.data?.nats_version],
              [
                t("Stored"),
                health.data && <Size key="size" used={health.data.stored_bytes} limit={health.data.limit_bytes} />,
              ],
              [t("Index lag"), count(it.index_lag)],
              [t("Unreadable messages"), count(it.malformed_messages)],
            ]}
          />
        )}
      </Loaded>
      <Card title={t("Admins")} flush>
        <Loaded query={health}>
          {({ admins }) => (
            <Table
              label={t("Admins")}
              rows={admins}
              keyOf={(it) => it.id}
              columns={[
                {
                  head: t("Host"),
                  look: "lead",
                  cell: (it) => (
                    <>
                      <strong>{it.host}</strong>{" "}
                      {it.id === cluster.data?.admin && <Badge>{t("Serves this page")}</Badge>}
                      <small>{it.id}</small>
                    </>
                  ),
                },
                {
                  head: t("State"),
                  cell: (it) => (
                    <Badge tone={it.is_online ? "succeeded" : "error"}>
                      {word(EXECUTOR_STATES, it.is_online ? "online" : "offline")}
                    </Badge>
                  ),
                },
                {
                  head: t("Partitions"),
                  cell: (it) => <Badge tone={toneOf(it.id)}>{owners.filter((id) => id === it.id).length}</Badge>,
                },
                { head: t("Version"), cell: (it) => it.version },
                {
                  head: t("Clock against NATS"),

                  cell: (it) => `${it.clock_ahead_ms < 0 ? "−" : "+"}${duration(Math.abs(it.clock_ahead_ms))}`,
                },
                { head: t("Last seen"), look: "muted next", cell: (it) => <Relative at={it.last_seen} /> },
              ]}
            />
          )}
        </Loaded>
      </Card>
      <Card
        title={t("Partitions")}
        badge={<span className="hint">{t("Each job belongs to one, and its admin schedules it.")}</span>}
      >
        <ol className="partitions">
          {partitions.map(({ owner, number }) => (
            <li key={number} className={`tone-${toneOf(owner)}`}>
              <strong>{number}</strong>
              <small>{owner?.slice(0, 6) ?? t("No admin")}</small>
            </li>
          ))}
        </ol>
      </Card>
      <Card title={t("NATS streams")} flush>
        <Loaded query={health}>
          {({ streams }) => (
            <Table
              label={t("NATS streams")}
              rows={streams}
              keyOf={(it) => it.name}
              columns={[
                { head: t("Name"), look: "lead", cell: (it) => <code>{it.name}</code> },
                { head: t("State"), cell: (it) => <StreamState stream={it} /> },
                { head: t("Replicas"), look: "end", cell: (it) => it.replicas },
                { head: t("Messages"), look: "end", cell: (it) => count(it.messages) },
                { head: t("Stored"), look: "end", cell: (it) => <Size used={it.bytes} limit={it.limit_bytes} /> },
              ]}
            />
          )}
        </Loaded>
      </Card>
    </Page>
  );
}

function StreamState({ stream: { error, lagging } }: { stream: Schema["StreamHealth"] }) {
  if (error)
    return (
      <>
        <Badge tone="error">{t("Error")}</Badge> {error}
      </>
    );
  if (lagging.length)
    return (
      <>
        <Badge tone="warning">{t("Behind")}</Badge> {lagging.join(", ")}
      </>
    );
  return <Badge tone="succeeded">{t("Healthy")}</Badge>;
}
