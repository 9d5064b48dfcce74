import type { Run, Schema } from "../../api/client";
import { ROUTES } from "../../text/codes";
import { dateTime } from "../../text/format";
import { t, word } from "../../text/t";
import { Button } from "../../ui/Button";
import { Dialog, useDialog } from "../../ui/Dialog";
import { Badge, Elapsed, Meter, Reason, RunsOf, Status } from "../../ui/marks";
import { Card, Facts } from "../../ui/Page";
import { actionsColumn, Table } from "../../ui/Table";
import { Verbatim } from "../../ui/Verbatim";
import { shardsDone, shardsSeen } from "./shards";

type Attempt = Schema["Attempt"];

const FEW = 10;

/** Those of a step, of an item, or of a `run` that is no workflow. */
export function Attempts({ attempts, run }: { attempts: Attempt[]; run?: Run }) {
  const total = run?.shards ?? shardsSeen(attempts);
  const [dialog, open] = useDialog();
  const from = Math.min(...attempts.map((attempt) => Date.parse(attempt.started_at)));
  const endOf = (attempt: Attempt): number => (attempt.ended_at ? Date.parse(attempt.ended_at) : Date.now());
  const span = Math.max(1, Math.max(...attempts.map(endOf)) - from);
  const percent = (ms: number): string => `${(100 * ms) / span}%`;
  // Among many shards, the ones to look at are those that have not succeeded.
  const rank = (attempt: Attempt): number => Number(attempts.length > FEW && attempt.status === "succeeded");
  const rows = attempts.toSorted((a, b) => rank(a) - rank(b) || a.shard - b.shard || a.number - b.number);
  const done = shardsDone(run ?? { attempts }).size;
  const details = (attempt: Attempt) => (close: () => void) => (
    <Dialog
      title={t("Shard {shard}, attempt {number}", { shard: attempt.shard, number: attempt.number })}
      onClose={close}
    >
      <Details attempt={attempt} />
    </Dialog>
  );
  const shards = total > 1 && (
    <Meter share={done / total} text={t("{done} of {n} shards succeeded", { done, n: total })} />
  );
  return (
    <Card title={t("Attempts")} actions={shards} flush>
      <Table
        label={t("Attempts")}
        atFirst={FEW}
        rows={rows}
        keyOf={({ shard, number }) => `${shard} ${number}`}
        columns={[
          total > 1 && { head: t("Shard"), look: "tight", cell: (it) => it.shard },
          { head: "#", look: "tight", cell: (it) => it.number },
          { head: t("Status"), look: "tight bare", cell: (it) => <Status status={it.status} /> },
          {
            head: t("Executor"),
            look: "tight",
            cell: (it) => (
              <>
                <RunsOf filter="executor" name={it.executor} />{" "}
                {it.routing.canary && <Badge tone="info">{t("Canary")}</Badge>}
              </>
            ),
          },
          { head: t("Duration"), look: "tight end", cell: (it) => <Elapsed from={it.started_at} to={it.ended_at} /> },
          attempts.length > 1 && {
            head: t("When"),
            cell: (it) => (
              <div className={`span tone-${it.status}`}>
                <i
                  style={{
                    left: percent(Date.parse(it.started_at) - from),
                    width: percent(endOf(it) - Date.parse(it.started_at)),
                  }}
                />
              </div>
            ),
          },
          {
            head: t("Result"),
            look: "grow",
            cell: ({ progress, message, reason }) =>
              progress ? (
                <Meter share={progress.percent / 100} text={`${progress.percent}% ${progress.message ?? ""}`} />
              ) : (
                message.slice(0, 300) || (reason && <Reason reason={reason} />)
              ),
          },
          actionsColumn<Attempt>((it) => (
            <Button look="quiet" icon="info" label={t("Details")} onClick={() => open(details(it))} />
          )),
        ]}
      />
      {dialog}
    </Card>
  );
}

function Details({ attempt }: { attempt: Attempt }) {
  const { routing, reason, message } = attempt;
  return (
    <Facts
      look="pairs"
      items={[
        [
          t("Status"),
          <>
            <Status status={attempt.status} /> {reason && <Reason reason={reason} />}
          </>,
        ],
        [t("Result"), message && <Verbatim key="message">{message}</Verbatim>],
        [t("Started"), dateTime(attempt.started_at)],
        [t("Ended"), attempt.ended_at && dateTime(attempt.ended_at)],
        [t("Declared lost"), attempt.lost_at && dateTime(attempt.lost_at)],
        [t("Executor"), `${attempt.executor} (${attempt.instance})`],
        [t("Route"), `${word(ROUTES, routing.route)} · ${routing.why}`],
        [t("Canary"), routing.canary && t("Yes")],
        [t("Considered"), routing.considered.join(", ")],
        [t("Passed over"), routing.passed_over?.join("; ")],
        [t("Job's revision"), attempt.revision],
        [t("Fencing token"), attempt.fencing_token],
      ]}
    />
  );
}
