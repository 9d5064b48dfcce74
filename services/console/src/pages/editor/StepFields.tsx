import { useState } from "react";
import { useCan } from "../../api/roles";
import type { Draft } from "../../lib/draft";
import { allOn } from "../../lib/shape";
import { DISCONNECTS, EXIT_CODES, ROUTES, WHENS } from "../../text/codes";
import { t } from "../../text/t";
import { Segments } from "../../ui/Button";
import { nameProblem } from "../../ui/checks";
import { Complaints } from "../../ui/complaints";
import { Check, Checks, Field, Input, type Options, optionsOf, Select } from "../../ui/fields";
import { Search, useAppNames } from "../../ui/filters";
import { workInWords } from "./DraftGraph";
import { PLACEMENT, Placement } from "./Placement";
import { Runnable } from "./Runnable";
import { SecretsField } from "./SecretsField";
import { Fold, Setting, useDraft } from "./settings";
import { type DraftStep, stepsOf } from "./steps";
import { useParking } from "./useParking";

const OF_APPROVALS = ["description", "after", "when", "optional", "approval", "timeout"];
const RARE = ["app", "route", "shards", "retry_backoff", "exit_codes", "lost_after", "on_disconnect"];
/** More steps than this are found by a search. */
const MOST_OFFERED = 16;

interface Props {
  job: Draft;
  step: DraftStep;
  onRename(name: string): void;
}

/** Its draft is the step. */
export function StepFields({ job, step, onRename }: Props) {
  const { draft, text, set } = useDraft();
  const { park, unpark } = useParking();
  const steps = stepsOf(job);

  // The step takes each name that is typed as soon as it is valid, so the graph and the links follow.
  const [typed, setTyped] = useState(step.name);
  const problemOf = (name: string) =>
    nameProblem(name) || (name !== step.name && steps.some((it) => it.name === name) && t("This name is taken."));
  const type = (name: string): void => {
    setTyped(name);
    if (!problemOf(name)) onRename(name);
  };

  const kind = draft.approval ? "approval" : draft.script ? "script" : "handler";
  const choose = (to: typeof kind): void => {
    if (to === kind) return;
    park(to === "approval" ? Object.keys(draft).filter((name) => !OF_APPROVALS.includes(name)) : [kind]);
    if (to === "approval") set("approval", true);
    else unpark([to, "for_each", "max_parallel", "params", "retries", ...RARE, ...PLACEMENT]);
  };
  return (
    <fieldset className="stack step" aria-label={t("Step {name}", { name: step.name })}>
      <Complaints name={`steps.${step.name}`} />
      <div className="fields">
        <Field label={t("Step's name")}>
          <Input value={typed} problem={problemOf(typed)} onChange={type} />
        </Field>
        <Setting name="description" label={t("Description")} kind="lines" placeholder={t("Optional")} />
      </div>
      <After steps={steps} step={step} />
      <div className="fields">
        <Field label={t("Runs if")} name={`steps.${step.name}.when`}>
          <Select
            value={text("when") || "succeeded"}
            options={optionsOf(WHENS)}
            onChange={(when) => set("when", when === "succeeded" ? undefined : when)}
          />
        </Field>
      </div>
      <Check checked={draft.optional === true} onChange={(on) => set("optional", on || undefined)}>
        {t("Its failure does not fail the run")}
      </Check>
      <Segments
        label={t("What the step does")}
        value={kind}
        onChange={choose}
        options={[
          ["handler", t("A handler")],
          ["script", t("A script")],
          ["approval", t("An approval")],
        ]}
      />
      {kind === "approval" ? (
        <div className="fields">
          <Setting
            name="timeout"
            label={t("Timeout")}
            placeholder={t("None")}
            hint={t("How long it waits for an operator's yes or no, such as 2d.")}
          />
        </div>
      ) : (
        <Work job={job} steps={steps} step={step} />
      )}
    </fieldset>
  );
}

/** It offers no step that would close a cycle. */
function After({ steps, step }: { steps: DraftStep[]; step: DraftStep }) {
  const { set } = useDraft();
  const [search, setSearch] = useState("");
  const later = new Set([step.name, ...allOn("after", steps, step.name).map(({ name }) => name)]);
  const possible = steps.map(({ name }) => name).filter((name) => !later.has(name));
  const found = possible.filter((name) => name.toLowerCase().includes(search.trim().toLowerCase()));
  const field = `steps.${step.name}.after`;
  if (possible.length === 0 && step.after.length === 0) return null;
  return (
    <div className="field" data-field={field}>
      <span className="label">{t("After")}</span>
      {possible.length > MOST_OFFERED && <Search label={t("Find a step")} value={search} onChange={setSearch} />}
      <Checks
        label={t("After")}
        options={found.slice(0, MOST_OFFERED).map((name) => [name, name])}
        value={step.after}
        onChange={(after) => set("after", after.length > 0 ? after : undefined)}
      />
      <Complaints name={field} />
    </div>
  );
}

function Work({ job, steps, step }: { job: Draft; steps: DraftStep[]; step: DraftStep }) {
  const { draft, text, set } = useDraft();
  const can = useCan();
  const apps = useAppNames().filter((app) => can("editor", app));
  const lists: Options = allOn("before", steps, step.name)
    .filter(({ settings }) => !settings.approval)
    .map(({ name }) => [name, name]);
  const fanOut = (over: string): void => {
    set("for_each", over || undefined);
    if (!over) set("max_parallel", undefined);
  };
  const inherited = workInWords(job);
  return (
    <>
      <Runnable
        app={text("app") || String(job.app ?? "")}
        otherwise={inherited && t("As the job has it: {value}", { value: inherited })}
      />
      <Setting name="params" label={t("Params")} kind="lines" placeholder={t("As the run has them")} />
      <SecretsField />
      <div className="fields">
        <Field
          label={t("For each element of")}
          name={`steps.${step.name}.for_each`}
          hint={t("An earlier step whose output is a list.")}
        >
          <Select value={text("for_each")} onChange={fanOut} options={[["", t("Nothing: it runs once")], ...lists]} />
        </Field>
        {Boolean(draft.for_each ?? draft.max_parallel) && (
          <Setting name="max_parallel" label={t("Items at a time")} kind="number" placeholder={t("No limit")} />
        )}
        <Setting name="timeout" label={t("Timeout")} placeholder={String(job.timeout ?? t("None"))} />
        <Setting name="retries" label={t("Retries")} kind="number" />
      </div>
      <Fold title={t("App, routing and more")} names={RARE}>
        <div className="fields">
          <Setting name="app" label={t("App")} offers={apps} hint={t("Its executors run the step.")} />
          <Setting name="route" label={t("Route")} choices={ROUTES} />
          <Setting name="shards" label={t("Shards")} kind="number" />
          <Setting name="retry_backoff" label={t("Wait before a retry")} />
          <Setting name="exit_codes" label={t("Exit codes")} choices={EXIT_CODES} />
          <Setting name="lost_after" label={t("An attempt is lost after a silence of")} />
          <Setting name="on_disconnect" label={t("When its executor is cut off")} choices={DISCONNECTS} />
        </div>
      </Fold>
      <Placement />
    </>
  );
}
