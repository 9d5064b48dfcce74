import { useState } from "react";
import { nameOf, send } from "../../api/client";
import { dateTime, iso } from "../../text/format";
import { t } from "../../text/t";
import { type Closable, Dialog } from "../../ui/Dialog";
import { Field } from "../../ui/fields";
import { isTime, TimeInput } from "../../ui/TimeInput";
import { toast } from "../../ui/Toasts";

interface Props extends Closable {
  jobKey: string;
  range?: { from: string; to: string };
}

export function BackfillDialog({ jobKey, range, onClose }: Props) {
  const [from, setFrom] = useState(range?.from ?? iso(Date.now() - 86_400_000));
  const [to, setTo] = useState(range?.to ?? iso(Date.now()));
  const run = async (): Promise<undefined> => {
    const answer = await send("post", "/apps/{app}/jobs/{name}/backfill", nameOf(jobKey), { from, to });
    if (!("queued" in answer)) return;
    const { queued, left_out, unknown } = answer;
    const text = t("Ticks queued: {n}. Left out, as they have a run: {left}.", {
      n: queued,
      left: left_out - (unknown?.count ?? 0),
    });
    const doubt =
      unknown &&
      t("Also left out, as the record cannot tell whether they ran: {n}, from {from} through {to}.", {
        n: unknown.count,
        from: dateTime(unknown.from),
        to: dateTime(unknown.through),
      });
    toast([text, doubt].filter(Boolean).join("\n"), queued && !doubt ? "succeeded" : "warning");
  };
  return (
    <Dialog title={t("Backfill {name}", { name: jobKey })} action={{ text: t("Backfill"), run }} onClose={onClose}>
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
    </Dialog>
  );
}
