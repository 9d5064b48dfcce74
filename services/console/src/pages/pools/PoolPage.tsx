import type { Schema } from "../../api/client";
import { useGet } from "../../api/hooks";
import { EVERY_APP, useCan } from "../../api/roles";
import { count } from "../../text/format";
import { t } from "../../text/t";
import { Badge, JobName, Relative, RunId } from "../../ui/marks";
import { Card, Facts } from "../../ui/Page";
import { Note } from "../../ui/states";
import { Table } from "../../ui/Table";
import { JobLinks } from "../rules/JobLinks";
import { RulePage } from "../rules/RulePage";
import { appsInWords, limitInWords, rateInWords } from "./limits";
import { PoolDialog } from "./PoolDialog";

export function PoolPage({ name }: { name: string }) {
  const query = useGet("/pools/{name}", { name }, { everyMs: 2000 });
  const Editor = useCan()("admin", EVERY_APP) ? PoolDialog : undefined;
  return (
    <RulePage kind="pool" name={name} listTitle={t("Pools")} query={query} Editor={Editor}>
      {({ state, ...pool }) => (
        <>
          <Facts
            items={[
              [t("Attempts at once"), limitInWords(pool)],
              [t("Rate of starts"), rateInWords(pool)],
              [t("Apps that may use it"), appsInWords(pool)],
              [t("Used by"), <JobLinks key="users" of={name} jobs={pool.used_by} />],
            ]}
          />
          {state ? (
            <>
              <p className="hint">{t("The limits count for each key. Waiting raises a run's priority.")}</p>
              <Users title={t("Holding")} users={state.holders} total={state.holding} />
              <Users title={t("Waiting")} users={state.waiters} total={state.waiting} />
            </>
          ) : (
            <Note tone="warning">{t("No admin answers for this pool now, so who holds and waits is unknown.")}</Note>
          )}
        </>
      )}
    </RulePage>
  );
}

function Users({ title, users, total }: { title: string; users: Schema["PoolUser"][]; total: number }) {
  // The shards of a run look alike.
  const seen = new Map<string, number>();
  const rows = users.map((user) => {
    const id = `${user.job} ${user.run_id}`;
    seen.set(id, (seen.get(id) ?? 0) + 1);
    return { ...user, id: `${id} ${seen.get(id)}` };
  });
  const rest = total > users.length && <span className="hint">{t("The first {n}", { n: users.length })}</span>;
  return (
    <Card title={title} badge={<Badge>{count(total)}</Badge>} actions={rest} flush>
      <Table
        label={title}
        rows={rows}
        keyOf={(it) => it.id}
        atFirst={20}
        empty={<p className="padded muted">{t("None")}</p>}
        columns={[
          { head: t("Job"), look: "lead job", cell: (it) => (it.run_id ? <JobName jobKey={it.job} /> : it.job) },
          { head: t("Run"), look: "tight next", cell: (it) => (it.run_id ? <RunId id={it.run_id} /> : "–") },
          { head: t("Pool key"), look: "fill", cell: (it) => it.key || "–" },
          { head: t("Priority"), look: "tight end", cell: (it) => it.priority },
          { head: t("Began"), look: "tight muted next", cell: (it) => <Relative at={it.since} /> },
        ]}
      />
    </Card>
  );
}
