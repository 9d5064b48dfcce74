import { useState } from "react";
import { nameOf, type Schema } from "../../api/client";
import { useGet } from "../../api/hooks";
import { useCan } from "../../api/roles";
import { useNow } from "../../lib/hooks";
import { link } from "../../lib/router";
import { IN_BLACKOUTS, PHASES } from "../../text/codes";
import { dateTime } from "../../text/format";
import { t, word } from "../../text/t";
import { Button } from "../../ui/Button";
import { Badge } from "../../ui/marks";
import { Card, Page } from "../../ui/Page";
import { Empty, Loaded } from "../../ui/states";
import { actionsColumn, Table } from "../../ui/Table";
import { DeleteRuleDialog } from "../rules/DeleteRuleDialog";
import { JobLinks } from "../rules/JobLinks";
import { BlackoutDialog } from "./BlackoutDialog";
import { inOrder, phaseOf } from "./phase";

type Blackout = Schema["Named_Blackout"];

const TONES = { now: "warning", planned: "info", over: "plain" };

export function BlackoutsPage() {
  const blackouts = useGet("/blackouts", {}, { everyMs: 5000 });
  const [can, now] = [useCan(), useNow()];
  const [dialog, setDialog] = useState<{ editing?: string; deleting?: Blackout }>();
  const { editing, deleting } = dialog ?? {};
  const latest = blackouts.data?.items.find(({ name }) => name === (editing ?? deleting?.name));
  const close = (): void => setDialog(undefined);
  const mayChange = ({ apps = [], jobs = [] }: Blackout): boolean =>
    [...apps, ...jobs.map((key) => nameOf(key).app)].every((app) => can("operator", app));
  const add = can("operator") && (
    <Button look="primary" icon="plus" onClick={() => setDialog({})}>
      {t("New blackout")}
    </Button>
  );
  return (
    <Page title={t("Blackouts")} actions={add}>
      <Card flush>
        <Loaded query={blackouts}>
          {({ items }) => (
            <Table
              label={t("Blackouts")}
              rows={inOrder(items, now)}
              keyOf={(it) => it.name}
              empty={
                <Empty icon="blackout" title={t("No blackouts yet")}>
                  {t("A blackout keeps jobs from starting for a time, such as a change freeze or maintenance.")}
                </Empty>
              }
              columns={[
                {
                  head: t("Name"),
                  look: "lead job",
                  cell: (it) => (
                    <>
                      <strong>{it.name}</strong>
                      <small>{it.reason}</small>
                    </>
                  ),
                },
                {
                  head: t("State"),
                  look: "tight bare",
                  cell: (it) => <Badge tone={TONES[phaseOf(it, now)]}>{word(PHASES, phaseOf(it, now))}</Badge>,
                },
                {
                  head: t("Time"),
                  look: "tight bare",
                  cell: (it) => (
                    <>
                      {dateTime(it.from)} –<div>{dateTime(it.to)}</div>
                    </>
                  ),
                },
                { head: t("Ticks inside it"), look: "tight", cell: (it) => word(IN_BLACKOUTS, it.ticks ?? "hold") },
                { head: t("Applies to"), look: "fill", cell: (it) => <Scope blackout={it} /> },
                can("operator") &&
                  actionsColumn<Blackout>(
                    (it) =>
                      mayChange(it) && (
                        <>
                          <Button
                            look="quiet"
                            icon="edit"
                            label={t("Edit")}
                            onClick={() => setDialog({ editing: it.name })}
                          />
                          <Button
                            look="quiet"
                            icon="trash"
                            label={t("Delete")}
                            onClick={() => setDialog({ deleting: it })}
                          />
                        </>
                      ),
                  ),
              ]}
            />
          )}
        </Loaded>
      </Card>
      {deleting ? (
        <DeleteRuleDialog kind="blackout" rule={latest ?? deleting} onClose={close} />
      ) : (
        dialog && <BlackoutDialog editing={editing} latest={latest} onClose={close} />
      )}
    </Page>
  );
}

function Scope({ blackout: { name, apps = [], jobs = [] } }: { blackout: Blackout }) {
  const known = useGet("/apps", {}, { everyMs: 15_000 }).data?.items;
  return (
    <div className="chips apart">
      {apps.map((app) => (
        <span key={app}>
          <a href={link("/jobs", { app })}>{t("All jobs of {app}", { app })}</a>{" "}
          {/* A slip in the name would leave the app that was meant running. */}
          {known?.every((it) => it.name !== app) && <Badge tone="warning">{t("No such app")}</Badge>}
        </span>
      ))}
      {jobs.length > 0 && <JobLinks of={name} jobs={jobs} />}
    </div>
  );
}
