import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { type Params, type Schema, send } from "../../api/client";
import { STATUSES } from "../../text/codes";
import { count } from "../../text/format";
import { t, word } from "../../text/t";
import { type Closable, Dialog } from "../../ui/Dialog";
import { Check } from "../../ui/fields";
import { JobName } from "../../ui/marks";
import { Loaded } from "../../ui/states";
import { Table } from "../../ui/Table";

type Killed = Schema["Killed"];

function outcome({ waiting, running, is_pending }: Killed): string {
  if (waiting + running === 0) return t("These runs had already ended.");
  const done = t("Told to stop: {waiting} waiting and {running} running.", { waiting, running });
  return is_pending ? `${done} ${t("Some will stop only once an admin takes over their jobs.")}` : done;
}

/** Counts the open runs that match, and kills none that was made after the count. */
export function KillAllDialog({ filterNow, onClose }: { filterNow(): Params<"/runs"> } & Closable) {
  const [filter] = useState(filterNow);
  const [force, setForce] = useState(false);
  const preview = useQuery({
    queryKey: ["dry run of a kill", filter],
    queryFn: () => send("post", "/runs/kill", filter, { all: true, dry_run: true }),
    // What is confirmed must be what was read, so the count is never renewed.
    staleTime: "static",
    refetchInterval: ({ state }) => (state.error ? 3000 : false),
    gcTime: 0,
  });
  const to = preview.data?.newest;
  const run = async (): Promise<string> =>
    outcome(await send("post", "/runs/kill", { ...filter, to }, { all: true, force }));
  return (
    <Dialog
      title={t("Kill all runs that match?")}
      action={preview.data && !to ? undefined : { text: t("Kill"), danger: true, disabled: !to, run }}
      onClose={onClose}
    >
      <div className="stack" aria-live="polite">
        <Loaded query={preview}>
          {(found) =>
            to ? <Counts found={found} /> : <p>{t("No waiting or running run that you may kill matches.")}</p>
          }
        </Loaded>
      </div>
      {to && (
        <Check checked={force} onChange={setForce}>
          {t("Do not wait: declare them lost, although they may still be working")}
        </Check>
      )}
    </Dialog>
  );
}

function Counts({ found: { waiting, running, jobs, more_jobs } }: { found: Killed }) {
  return (
    <>
      <strong>{t("Would be killed: {waiting} waiting and {running} running.", { waiting, running })}</strong>
      <p className="muted">
        {t("They are not retried. Runs made after this count are spared, and jobs go on firing.")}
      </p>
      <div className="framed">
        <Table
          label={t("Open runs by job")}
          rows={jobs}
          keyOf={(it) => it.job}
          atFirst={8}
          columns={[
            { head: t("Job"), look: "lead", cell: (it) => <JobName jobKey={it.job} /> },
            { head: word(STATUSES, "waiting"), look: "tight end", cell: (it) => count(it.waiting) },
            { head: word(STATUSES, "running"), look: "tight end", cell: (it) => count(it.running) },
          ]}
        />
      </div>
      {more_jobs > 0 && <p>{t("And the runs of {n} more job.|And the runs of {n} more jobs.", { n: more_jobs })}</p>}
    </>
  );
}
