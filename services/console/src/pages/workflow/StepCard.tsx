import { useState } from "react";
import { isOpen, type Run } from "../../api/client";
import { useGet } from "../../api/hooks";
import { useCan } from "../../api/roles";
import { WHENS } from "../../text/codes";
import { dateTime } from "../../text/format";
import { t, word } from "../../text/t";
import { Button } from "../../ui/Button";
import type { Opener } from "../../ui/Dialog";
import { Badge, Elapsed, Reason, Status } from "../../ui/marks";
import { Card, Facts } from "../../ui/Page";
import { Loaded } from "../../ui/states";
import { useSome } from "../../ui/useSome";
import { DecisionButtons } from "./Approvals";
import { chooseStep } from "./choice";
import { Json } from "./Json";
import { MarkDialog } from "./MarkDialog";
import { ResumeDialog } from "./ResumeDialog";
import { awaitsDecision, mayBeMarked, type Step } from "./steps";

export function StepCard({ run, step, open }: { run: Run; step: Step; open: Opener }) {
  const { name, status, reason, after, began_at, ended_at } = step;
  const mayOperate = useCan()("operator", run.app);
  const actions = mayOperate && (
    <>
      {awaitsDecision(step) ? (
        <DecisionButtons id={run.id} step={name} open={open} />
      ) : (
        mayBeMarked(step) && (
          <Button onClick={() => open((close) => <MarkDialog run={run} step={name} onClose={close} />)}>
            {t("Mark succeeded")}
          </Button>
        )
      )}
      {!isOpen(run) && (
        <Button icon="resume" onClick={() => open((close) => <ResumeDialog run={run} from={name} onClose={close} />)}>
          {t("Resume from here")}
        </Button>
      )}
    </>
  );
  const badge = (
    <>
      <Status status={status} />
      {step.optional && <Badge>{t("May fail")}</Badge>}
    </>
  );
  return (
    <Card title={t("Step {name}", { name })} badge={badge} actions={actions}>
      <Facts
        look="pairs"
        items={[
          [t("Why"), reason && <Reason key="reason" reason={reason} />],
          [t("After"), after.length > 0 && <Earlier key="after" names={after} />],
          [t("Runs if"), step.when !== "succeeded" && word(WHENS, step.when)],
          [t("For each element of"), step.for_each && <Earlier key="list" names={[step.for_each]} />],
          [t("App"), step.app],
          [t("Began"), began_at && dateTime(began_at)],
          [t("Duration"), began_at && status !== "skipped" && <Elapsed key="length" from={began_at} to={ended_at} />],
          [t("Output"), status === "succeeded" && !step.approval && <Output key={ended_at} id={run.id} step={step} />],
        ]}
      />
    </Card>
  );
}

function Earlier({ names }: { names: string[] }) {
  const [shown, more] = useSome("earlier steps", names, 12);
  return (
    <div className="chips">
      {shown.map((name) => (
        <button key={name} type="button" className="badge tone-info" onClick={() => chooseStep(name)}>
          {name}
        </button>
      ))}
      {more}
    </div>
  );
}

/** It is read once, since it changes only with the step's end. A fan-out's can be megabytes, so that waits for a click. */
function Output({ id, step }: { id: string; step: Step }) {
  const [enabled, setEnabled] = useState(!step.items);
  const query = useGet("/runs/{id}/steps/{step}", { id, step: step.name }, { enabled, everyMs: Infinity });
  if (!enabled) return <Button onClick={() => setEnabled(true)}>{t("Show the output")}</Button>;
  return <Loaded query={query}>{({ output }) => (output === null ? t("None") : <Json value={output} />)}</Loaded>;
}
