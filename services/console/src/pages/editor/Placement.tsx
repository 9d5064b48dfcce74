import { use, useState } from "react";
import { SLOWLY, useGet } from "../../api/hooks";
import { isObject, read } from "../../lib/draft";
import { readLabels, writeLabels } from "../../lib/labels";
import { t } from "../../text/t";
import { Complaints } from "../../ui/complaints";
import { Check, Field, Input } from "../../ui/fields";
import { Fold, Setting, StepScope, useDraft } from "./settings";

export const PLACEMENT = ["labels", "canary", "pool", "pool_key", "priority"];

/** Where a job or a step runs, and how much of it at once. */
export function Placement() {
  const { draft, set, path } = useDraft();
  const { job } = use(StepScope);
  const pools = useGet("/pools", {}, SLOWLY).data?.items.map(({ name }) => name);
  // In a step, an empty mapping is not the same as none.
  const dropsLabels = Boolean(job) && isObject(draft.labels) && Object.keys(draft.labels).length === 0;
  return (
    <>
      <Fold title={t("Labels and canary")} names={["labels", "canary"]}>
        {(dropsLabels || Boolean(job?.labels)) && (
          <Check checked={dropsLabels} onChange={(on) => set("labels", on ? {} : undefined)}>
            {t("It needs no labels, whatever the job has")}
          </Check>
        )}
        <div className="fields">
          {!dropsLabels && (
            <LabelsField
              name="labels"
              label={t("Labels")}
              hint={t("Only executors with all of them, such as region=east.")}
            />
          )}
          <LabelsField name="canary.labels" label={t("Canary's labels")} hint={t("Such as version=v2.")} />
          <Setting
            name="canary.percent"
            label={t("Canary's share, in %")}
            kind="number"
            hint={t("The other runs go to other executors.")}
          />
        </div>
        <Complaints name={path("canary")} />
      </Fold>
      <Fold title={t("Pool and priority")} names={["pool", "pool_key", "priority"]}>
        <div className="fields">
          <Setting name="pool" label={t("Pool")} offers={pools} hint={t("Each attempt needs one of its permits.")} />
          <Setting name="pool_key" label={t("Pool key")} hint={t("The pool's limits count for each key.")} />
          <Setting
            name="priority"
            label={t("Priority")}
            kind="signed"
            hint={t("From -100 to 100. Higher goes first.")}
          />
        </div>
      </Fold>
    </>
  );
}

const textOf = (value: unknown): string => (isObject(value) ? writeLabels(value) : String(value ?? ""));

/** Text that is no labels stays in the draft as it is, and is a problem. */
function LabelsField({ name, label, hint }: { name: string; label: string; hint: string }) {
  const { draft, set, path } = useDraft();
  const { job = {} } = use(StepScope);
  const [typed, setTyped] = useState("");
  const held = textOf(read(draft, name));
  const text = textOf(readLabels(typed) ?? typed) === held ? typed : held;
  const change = (text: string): void => {
    setTyped(text);
    const value = readLabels(text) ?? text;
    set(name, textOf(value) ? value : undefined);
  };
  return (
    <Field label={label} name={path(name)} hint={hint}>
      <Input
        className="mono"
        placeholder={textOf(read(job, name))}
        value={text}
        problem={!readLabels(text) && t("Write NAME=VALUE, each name once, with commas between.")}
        onChange={change}
      />
    </Field>
  );
}
