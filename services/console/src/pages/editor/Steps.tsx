import { use, useState } from "react";
import type { Draft } from "../../lib/draft";
import { t } from "../../text/t";
import { Button } from "../../ui/Button";
import { Complaints } from "../../ui/complaints";
import { Select } from "../../ui/fields";
import { Note } from "../../ui/states";
import { DraftGraph } from "./DraftGraph";
import { StepFields } from "./StepFields";
import { DraftContext, StepScope } from "./settings";
import { addStep, changeStep, freeName, removeStep, renameStep, stepsOf } from "./steps";
import type { ChosenStep } from "./useChosenStep";

/** The graph of the draft's steps, and the fields of the chosen one. */
export function Steps({ chosen: { step, turn, choose, followRename } }: { chosen: ChosenStep }) {
  const [job, update] = use(DraftContext);
  const [removal, setRemoval] = useState<{ name: string; before: unknown; after: unknown }>();
  const steps = stepsOf(job);

  const add = (settings: Draft): void => {
    const name = freeName(job);
    update((job) => addStep(job, name, settings));
    choose(name);
  };
  const remove = (name: string): void => {
    const rest = removeStep(job, name);
    setRemoval({ name, before: job.steps, after: rest.steps });
    update(() => rest);
  };
  const undo = ({ name, before }: NonNullable<typeof removal>): void => {
    update((job) => ({ ...job, steps: before }));
    choose(name);
  };
  return (
    <>
      {steps.length > 0 && (
        <div className="framed">
          <DraftGraph job={job} chosen={step?.name} onChoose={choose} />
        </div>
      )}
      <Complaints name="steps" />
      <div className="row">
        {step && (
          <>
            <Select
              aria-label={t("Step")}
              value={step.name}
              onChange={choose}
              options={steps.map(({ name }) => [name, name])}
            />
            <Button icon="plus" onClick={() => add({ after: [step.name] })}>
              {t("Add a step after it")}
            </Button>
          </>
        )}
        <Button icon="plus" onClick={() => add({})}>
          {t("Add a first step")}
        </Button>
        {step && (
          <Button once icon="trash" disabled={steps.length === 1} onClick={() => remove(step.name)}>
            {t("Remove the step")}
          </Button>
        )}
      </div>
      {removal && removal.after === job.steps && (
        <Note tone="info">
          {t("Removed {name}. The steps after it now follow those before it.", { name: removal.name })}{" "}
          <button type="button" className="link" onClick={() => undo(removal)}>
            {t("Undo")}
          </button>
        </Note>
      )}
      {step && (
        <StepScope key={turn} value={{ job, prefix: `steps.${step.name}.` }}>
          <DraftContext value={[step.settings, (change) => update((job) => changeStep(job, step.name, change))]}>
            <StepFields
              job={job}
              step={step}
              onRename={(name) => {
                update((job) => renameStep(job, step.name, name));
                followRename(name);
              }}
            />
          </DraftContext>
        </StepScope>
      )}
    </>
  );
}
