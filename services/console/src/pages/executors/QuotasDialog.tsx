import { type Schema, send } from "../../api/client";
import { useGet } from "../../api/hooks";
import { bytes, count } from "../../text/format";
import { t } from "../../text/t";
import type { Problem } from "../../ui/complaints";
import { type Closable, Dialog } from "../../ui/Dialog";
import { Field, Input } from "../../ui/fields";
import { Loaded, Loading } from "../../ui/states";
import { useEdit } from "../../ui/useEdit";

type Quotas = Schema["QuotasView"];

const MIB = 2 ** 20;

/** `log_bytes` is in MiB here, with all its decimals, so that a size that is not touched is saved as it was. */
const draftOf = ({ jobs, tasks, runs_per_second, log_bytes }: Quotas) => ({
  jobs: String(jobs ?? ""),
  tasks: String(tasks ?? ""),
  runs_per_second: String(runs_per_second ?? ""),
  log_bytes: log_bytes ? String(log_bytes / MIB) : "",
});

const amount = (typed: string, unit = 1): number | null => (typed ? Math.round(Number(typed) * unit) : null);
const notWhole = (typed: string): Problem => !/^\d{0,9}$/.test(typed) && t("Use a whole number.");
const notNumber = (typed: string): Problem => !/^(\d{1,9}(\.\d+)?)?$/.test(typed) && t("Use a number, such as 500.");
const belowOne = (typed: string): Problem =>
  typed !== "" && Number(typed) < 1 && t("Use at least 1, or leave it empty.");

export function QuotasDialog({ app, onClose }: { app: Schema["App"] } & Closable) {
  const query = useGet("/apps/{app}/quotas", { app: app.name });
  const title = t("Quotas of {name}", { name: app.name });
  // A copy from the cache could be old, and editing would begin with a conflict.
  return query.data && query.isFetchedAfterMount ? (
    <Editing app={app} title={title} latest={query.data} onClose={onClose} />
  ) : (
    <Dialog title={title} onClose={onClose}>
      <Loaded query={query}>{() => <Loading />}</Loaded>
    </Dialog>
  );
}

function Editing({ app, title, latest, onClose }: { app: Schema["App"]; title: string; latest: Quotas } & Closable) {
  const edit = useEdit({ latest, draftOf, blank: draftOf(latest) });
  const { draft, setDraft } = edit;
  const run = async (): Promise<string> => {
    const quotas = {
      jobs: amount(draft.jobs),
      tasks: amount(draft.tasks),
      runs_per_second: amount(draft.runs_per_second),
      log_bytes: amount(draft.log_bytes, MIB),
    };
    await send("put", "/apps/{app}/quotas", { app: app.name }, quotas, edit.condition);
    return t("Saved {name}.", { name: app.name });
  };
  const input = (name: keyof typeof draft, problem: Problem) => (
    <Input
      inputMode={name === "log_bytes" ? "decimal" : "numeric"}
      placeholder={t("No quota")}
      value={draft[name]}
      problem={problem}
      onChange={(typed) => setDraft({ ...draft, [name]: typed.trim() })}
    />
  );
  return (
    <Dialog title={title} action={{ text: t("Save"), run }} edit={edit} onClose={onClose}>
      <p className="muted">{t("With no quota, an app is held only to its fair share.")}</p>
      <Field
        label={t("Jobs")}
        name="jobs"
        hint={t("A job beyond this many is refused. It now has {used}.", { used: count(app.jobs) })}
      >
        {input("jobs", notWhole(draft.jobs))}
      </Field>
      <Field label={t("Pending tasks")} name="tasks" hint={t("A new task beyond this many is refused.")}>
        {input("tasks", notWhole(draft.tasks))}
      </Field>
      <Field label={t("Runs a second")} name="runs_per_second" hint={t("Attempts beyond this rate wait.")}>
        {input("runs_per_second", notWhole(draft.runs_per_second) || belowOne(draft.runs_per_second))}
      </Field>
      <Field
        label={t("Logs, in MiB")}
        name="log_bytes"
        hint={t("The oldest logs beyond this size are removed for good. It now has {used}.", {
          used: bytes(app.usage.log_bytes),
        })}
      >
        {input("log_bytes", notNumber(draft.log_bytes) || belowOne(draft.log_bytes))}
      </Field>
    </Dialog>
  );
}
