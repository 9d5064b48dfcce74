import { type ReactNode, useState } from "react";
import { t } from "../../text/t";
import { Dependents } from "../../ui/Dependents";
import { type Closable, Dialog } from "../../ui/Dialog";
import { Field, Input } from "../../ui/fields";
import { RunId, Time } from "../../ui/marks";
import { Prose } from "../../ui/Prose";
import { Note } from "../../ui/states";
import { useSome } from "../../ui/useSome";
import { type Handled, handle, readKey, type Verb } from "./failures";

interface Props extends Closable {
  verb: Verb;
  /** From `failureKey`. */
  keys: string[];
  disabled?: boolean;
  /** Hears of the keys that were refused or not reached, once the dialog has done something and is closed. */
  onLeft?(keys: string[]): void;
  children?: ReactNode;
}

/** Reruns or dismisses failures. If any is refused, it goes on to say why. */
export function FailuresDialog({ verb, keys, disabled, onLeft, onClose, children }: Props) {
  const [note, setNote] = useState("");
  // Kept through a failed request, so that another try goes on where that one stopped.
  const [handled] = useState(() => new Map<string, Handled>());
  const [progress, setProgress] = useState(0);
  const [showsRefusals, setShowsRefusals] = useState(false);
  const refused = (): Handled[] => [...handled.values()].filter(({ refusal }) => refusal);
  const outcome = (): string => {
    const n = handled.size - refused().length;
    return verb === "rerun"
      ? t("{n} failure is being rerun.|{n} failures are being rerun.", { n })
      : t("Dismissed {n} failure.|Dismissed {n} failures.", { n });
  };
  const run = async (): Promise<string | undefined> => {
    const rest = keys.filter((key) => !handled.has(readKey(key).id));
    for await (const items of handle(verb, rest, note.trim())) {
      for (const item of items) handled.set(item.id, item);
      setProgress(handled.size);
    }
    return refused().length > 0 ? undefined : outcome();
  };
  const close = (): void => {
    if (!showsRefusals && refused().length > 0) {
      setShowsRefusals(true);
      return;
    }
    onClose();
    if (handled.size === 0) return;
    onLeft?.(
      keys.filter((key) => {
        const item = handled.get(readKey(key).id);
        return !item || item.refusal;
      }),
    );
  };

  if (showsRefusals) return <Refusals items={refused()} outcome={outcome()} onClose={close} />;
  const [n, isRerun] = [keys.length, verb === "rerun"];
  const jobs = Map.groupBy(keys, (key) => readKey(key).job);
  return (
    <Dialog
      title={
        isRerun
          ? t("Rerun {n} failure?|Rerun {n} failures?", { n })
          : t("Dismiss {n} failure?|Dismiss {n} failures?", { n })
      }
      action={{ text: isRerun ? t("Rerun") : t("Dismiss"), disabled, run }}
      onClose={close}
    >
      <p className="muted">
        {isRerun
          ? t(
              "Each is repeated as it was, oldest first. Several skipped ticks become a backfill, and a workflow's run is resumed.",
            )
          : t("Nothing is run. The run and the audit trail will say who dismissed it, and why.")}
      </p>
      <Dependents
        title={t("{n} job|{n} jobs", { n: jobs.size })}
        names={[...jobs].map(([job, own]) => `${job} ×${own.length}`)}
      />
      {children}
      <Field label={t("Note")} name="note">
        <Input required={!isRerun} placeholder={isRerun ? t("Optional") : undefined} value={note} onChange={setNote} />
      </Field>
      {progress > 0 && <p role="status">{`${progress} / ${n}`}</p>}
    </Dialog>
  );
}

function Refusals({ items, outcome, onClose }: { items: Handled[]; outcome: string } & Closable) {
  const [shown, more] = useSome("refusals", items, 20);
  return (
    <Dialog title={t("{n} refused", { n: items.length })} onClose={onClose}>
      <p>{outcome}</p>
      {shown.map(({ id, job, scheduled_at, refusal }) => (
        <Note key={id} tone="warning">
          <strong>{job}</strong> {scheduled_at && <Time at={scheduled_at} />} <RunId id={id} />
          <p>
            <Prose text={refusal ?? ""} />
          </p>
        </Note>
      ))}
      {more}
    </Dialog>
  );
}
