import { type Job, keyOf, nameOf, type Schema } from "../../api/client";
import { useGet } from "../../api/hooks";
import { useCan } from "../../api/roles";
import { link, taskLink, useLocation } from "../../lib/router";
import { count, dateTime } from "../../text/format";
import { t } from "../../text/t";
import { Button } from "../../ui/Button";
import { useDialog } from "../../ui/Dialog";
import { Badge, Relative } from "../../ui/marks";
import { Card } from "../../ui/Page";
import { Pager } from "../../ui/Pager";
import { Empty, Loaded } from "../../ui/states";
import { actionsColumn, type Column, Table } from "../../ui/Table";
import { SetTaskDialog } from "./SetTaskDialog";
import { TaskActions } from "./TaskActions";
import { TaskFinder } from "./TaskFinder";

export default function Tasks({ job }: { job: Job }) {
  const jobKey = keyOf(job);
  const { cursor } = useLocation().query;
  const tasks = useGet("/apps/{app}/jobs/{name}/tasks", { ...nameOf(jobKey), cursor, limit: 50 }, { keep: true });
  const mayOperate = useCan()("operator", job.app);
  const [dialog, open] = useDialog();
  const pending = job.state?.pending_tasks;
  const columns: (Column<Schema["Task"]> | false)[] = [
    {
      head: t("Key"),
      look: "lead job",
      // The task is shown above the list.
      cell: ({ key }) => (
        <a href={taskLink(jobKey, key, cursor)} onClick={() => scrollTo(0, 0)}>
          {key}
        </a>
      ),
    },
    {
      head: t("Due"),
      look: "tight",
      cell: ({ at }) =>
        at && (
          <>
            {dateTime(at)}{" "}
            <span className="muted">
              <Relative at={at} />
            </span>
          </>
        ),
    },
    { head: t("Params"), look: "grow", cell: ({ params }) => params && <code>{params.slice(0, 300)}</code> },
    mayOperate && actionsColumn((task) => <TaskActions job={job} task={task} open={open} compact />),
  ];
  const actions = (
    <>
      <a href={link("/runs", { job: jobKey, unresolved: true })}>
        {job.schedule ? t("Failed tasks and ticks") : t("Failed tasks")}
      </a>
      {mayOperate && (
        <Button icon="plus" onClick={() => open((close) => <SetTaskDialog job={job} onClose={close} />)}>
          {t("Set a task")}
        </Button>
      )}
    </>
  );
  const empty = (
    <Empty icon="waiting" title={cursor ? t("No later task is pending") : t("No task is pending")}>
      {t("A task is one future run of this job, under a key that you choose.")}
    </Empty>
  );
  return (
    <>
      <TaskFinder job={job} open={open} />
      <Card title={t("Pending tasks")} badge={pending ? <Badge>{count(pending)}</Badge> : null} actions={actions} flush>
        <Loaded query={tasks}>
          {({ items }) => (
            <Table label={t("Pending tasks")} rows={items} keyOf={({ key }) => key} columns={columns} empty={empty} />
          )}
        </Loaded>
      </Card>
      <Pager next={tasks.data?.next_cursor} />
      {dialog}
    </>
  );
}
