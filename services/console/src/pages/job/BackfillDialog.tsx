import { useState } from "react";
import { nameOf, send } from "../../api/client";
import { iso } from "../../text/format";
import { t } from "../../text/t";
import { type Closable, Dialog } from "../../ui/Dialog";
import { Check, Field } from "../../ui/fields";
import { isTime, TimeInput } from "../../ui/TimeInput";
import { DryRun, useDryRun } from "./DryRun";

interface Props extends Closable {
  jobKey: string;
  range?: { from: string; to: string };
}

export function BackfillDialog({ jobKey, range, onClose }: Props) {
  const [from, setFrom] = useState(range?.from ?? iso(Date.now() - 86_400_000));
  const [to, setTo] = useState(range?.to ?? iso(Date.now()));
  const [includesFailed, setIncludesFailed] = useState(false);
  const [goesBack, setGoesBack] = useState(false);
  const request = { from, to, include_failed: includesFailed, before_created: goesBack };
  const isRange = isTime(from) && isTime(to) && Date.parse(from) <= Date.parse(to);
  const dryRun = useDryRun(jobKey, isRange ? request : undefined);
  // Nothing starts but what the counts were shown for. A wrong range is for its field to refuse.
  const disabled = isRange && (dryRun.isPlaceholderData || !dryRun.data?.queued);
  const run = async (): Promise<string | undefined> => {
    const answer = await send("post", "/apps/{app}/jobs/{name}/backfill", nameOf(jobKey), request);
    return "queued" in answer ? t("Ticks queued: {n}.", { n: answer.queued }) : undefined;
  };
  return (
    <Dialog
      title={t("Backfill {name}", { name: jobKey })}
      action={{ text: t("Backfill"), disabled, run }}
      onClose={onClose}
    >
      <p className="muted">{t("Runs the ticks of this range that have no run, oldest first. Both ends count.")}</p>
      <div className="fields">
        <Field label={t("From")} name="from">
          <TimeInput required value={from} onChange={setFrom} />
        </Field>
        <Field label={t("To")} name="to">
          <TimeInput
            required
            value={to}
            problem={isTime(from) && Date.parse(to) < Date.parse(from) && t("This is before the start.")}
            onChange={setTo}
          />
        </Field>
      </div>
      <Check checked={includesFailed} onChange={setIncludesFailed}>
        {t("Also rerun the ticks that failed")}
      </Check>
      <Check checked={goesBack} onChange={setGoesBack}>
        {t("Also run ticks from before the job existed")}
      </Check>
      {isRange && <DryRun query={dryRun} />}
    </Dialog>
  );
}
