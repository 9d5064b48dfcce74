import type { ReactNode } from "react";
import type { Job } from "../../api/client";
import { differences } from "../../lib/draft";
import { setQuery, useLocation } from "../../lib/router";
import { fieldName, fieldValue } from "../../text/fields";
import { t } from "../../text/t";
import { Card, Facts } from "../../ui/Page";
import { Verbatim } from "../../ui/Verbatim";
import { DraftGraph } from "../editor/DraftGraph";
import { stepsOf } from "../editor/steps";

/** A workflow's graph, and the settings of the step that is clicked. */
export default function JobSteps({ job }: { job: Job }) {
  const { step: name, cursor } = useLocation().query;
  const step = stepsOf(job).find((it) => it.name === name);
  const settings = differences({}, step?.settings ?? {}).map(({ field, after }): [string, ReactNode] => {
    const value = fieldValue(field, after);
    const isCode = field === "script.source" || field === "params";
    return [
      fieldName(field),
      isCode ? (
        <Verbatim key={field} className="sample">
          {value}
        </Verbatim>
      ) : (
        value
      ),
    ];
  });
  return (
    <Card title={t("Steps")} flush>
      <DraftGraph job={job} chosen={name} onChoose={(to) => setQuery({ cursor, step: to === name ? null : to })} />
      {step && (
        <div className="padded">
          <Facts look="pairs" items={[[t("Step"), <strong key="name">{step.name}</strong>], ...settings]} />
        </div>
      )}
    </Card>
  );
}
