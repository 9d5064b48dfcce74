import { useState } from "react";
import { hasCode, type Job, keyOf, nameOf } from "../../api/client";
import { useGet } from "../../api/hooks";
import { useCan } from "../../api/roles";
import { language } from "../../lib/preferences";
import { link, runLink, setQuery, useLocation } from "../../lib/router";
import { TASK_STATUSES } from "../../text/codes";
import { dateTime } from "../../text/format";
import { t, word } from "../../text/t";
import { Button } from "../../ui/Button";
import type { Opener } from "../../ui/Dialog";
import { Form } from "../../ui/Form";
import { Input } from "../../ui/fields";
import { Badge, Status } from "../../ui/marks";
import { Card, Facts } from "../../ui/Page";
import { Story } from "../../ui/Story";
import { Loaded, Note, useLastError } from "../../ui/states";
import { Verbatim } from "../../ui/Verbatim";
import { TaskActions } from "./TaskActions";
import { keyProblem, TASK } from "./tasks";

/** Shows the task whose key is in the address, whatever its status. */
export function TaskFinder({ job, open }: { job: Job; open: Opener }) {
  const { task: key = "", cursor } = useLocation().query;
  const [typed, setTyped] = useState({ text: key, inPlaceOf: key });
  if (typed.inPlaceOf !== key) setTyped({ text: key, inPlaceOf: key });
  const question = (
    <Form className="row question" onSubmit={() => setQuery({ cursor, task: typed.text })}>
      <div className="spring">
        <Input
          required
          aria-label={t("Task's key")}
          placeholder={t("Task's key")}
          value={typed.text}
          problem={keyProblem(typed.text)}
          onChange={(text) => setTyped({ text, inPlaceOf: key })}
        />
      </div>
      <Button type="submit">{t("Find")}</Button>
    </Form>
  );
  return (
    <Card title={t("Find a task")} actions={question}>
      {key && !keyProblem(key) ? (
        <Found key={key} job={job} taskKey={key} open={open} />
      ) : (
        <p className="muted">{t("Its whole key finds a task that is pending, or that ended in the last day.")}</p>
      )}
    </Card>
  );
}

function Found({ job, taskKey: key, open }: { job: Job; taskKey: string; open: Opener }) {
  const name = nameOf(keyOf(job));
  const query = useGet(TASK, { ...name, key });
  const isUnknown = hasCode(useLastError(query), "task_not_found");
  const why = useGet(
    "/apps/{app}/jobs/{name}/why",
    { ...name, task: key, lang: language.get() },
    { enabled: Boolean(query.data) && !isUnknown, keep: true },
  );
  const mayOperate = useCan()("operator", job.app);
  if (isUnknown)
    return (
      <Note tone="info">
        {t("No task has this key, or it ended over a day ago.")}{" "}
        <a href={link("/runs", { job: keyOf(job), q: key })}>{t("Search the runs for it")}</a>
      </Note>
    );
  return (
    <Loaded query={query}>
      {(task) => (
        <div className="stack">
          <Facts
            items={[
              [t("Key"), <Verbatim key="key">{task.key}</Verbatim>],
              [
                t("Status"),
                <Badge key="status" tone={task.status === "pending" ? "info" : undefined}>
                  {word(TASK_STATUSES, task.status)}
                </Badge>,
              ],
              [t("Due"), task.at && dateTime(task.at)],
              [
                t("Run"),
                task.run_id && (
                  <a href={runLink(task.run_id)}>
                    {task.run_status ? <Status status={task.run_status} /> : t("Open the run")}
                  </a>
                ),
              ],
              [t("Params"), task.params && <Verbatim key="params">{task.params}</Verbatim>],
              [t("Pool key"), task.pool_key],
            ]}
          />
          <Loaded query={why}>{(why) => <Story why={why} />}</Loaded>
          {mayOperate && (
            <div className="row optional">
              <TaskActions job={job} task={task} open={open} />
            </div>
          )}
        </div>
      )}
    </Loaded>
  );
}
