import type { ReactNode } from "react";
import type { Run } from "../../api/client";
import { useLocation } from "../../lib/router";
import { useDialog } from "../../ui/Dialog";
import { Attempts } from "../runs/Attempts";
import { Log } from "../runs/Log";
import { Approvals } from "./Approvals";
import { Interventions } from "./Interventions";
import { Items } from "./Items";
import { StepCard } from "./StepCard";
import { StepsCard } from "./StepsCard";
import { reopenings } from "./steps";

/** The body of a run's page, for a workflow that has begun. */
export default function Workflow({ run, summary, story }: { run: Run; summary: ReactNode; story: ReactNode }) {
  const { steps = [], actions = [] } = run;
  const { query } = useLocation();
  const step = steps.find(({ name }) => name === query.step);
  // Held here, since what opened it may go while it is open.
  const [dialog, open] = useDialog();
  return (
    <>
      <Approvals run={run} open={open} />
      <div className="run">
        {summary}
        <StepsCard run={run} chosen={step?.name} />
        <div className="stack">
          {step && <StepCard key={step.name} run={run} step={step} open={open} />}
          {step?.items ? (
            <Items key={`items ${step.name}`} run={run} step={step} counts={step.items} />
          ) : (
            <>
              {!step?.approval && <Log key={`log ${step?.name} ${reopenings(run)}`} run={run} step={step} />}
              {step?.attempts[0] && <Attempts attempts={step.attempts} />}
            </>
          )}
        </div>
        <div className="stack">
          {actions.length > 0 && <Interventions actions={actions} />}
          {story}
        </div>
      </div>
      {dialog}
    </>
  );
}
