import { useEffect, useRef, useState } from "react";
import { parse, stringify } from "yaml";
import { ApiError, hasCode, ifMatch, type Job, keyOf, nameOf, type Schema, send } from "../../api/client";
import { useChange, useGet } from "../../api/hooks";
import { go, jobLink, useLeaveWarning, useLocation } from "../../lib/router";
import { t } from "../../text/t";
import { Button, LinkButton, Segments } from "../../ui/Button";
import CodeEditor from "../../ui/CodeEditor";
import { FieldErrors } from "../../ui/fields";
import { Page } from "../../ui/Page";
import { ErrorNote, Loaded, Loading, Note, useLastError } from "../../ui/states";
import { toast } from "../../ui/Toasts";
import { Conflict } from "./Conflict";
import { changed, type Draft, draftOf, isObject, merge, read } from "./draft";
import { JobForm, ScriptWarning } from "./JobForm";
import { lastSaved } from "./lastSaved";
import { DraftContext } from "./settings";
import { unquotedCron } from "./slip";

export default function EditorPage({ editing, copying }: { editing?: string; copying?: string }) {
  const { app } = useLocation().query;
  const key = editing ?? copying;
  const query = useGet("/apps/{app}/jobs/{name}", nameOf(key ?? ""), { enabled: Boolean(key) });
  const isDeleted = hasCode(useLastError(query), "job_not_found");
  // A copy from the cache could be old, and editing would begin with a conflict. Once read, the job is held here,
  // since the cache is emptied on logging in again.
  const held = useRef<Job>(undefined);
  if (query.data && query.isFetchedAfterMount) held.current = query.data;
  const job = held.current;
  if (!key) return <Editor first={{ app, name: undefined, schedule: { cron: "0 0 3 * * ?" } }} />;
  if (!job) return <Loaded query={query}>{() => <Loading />}</Loaded>;

  if (copying) return <Editor first={{ ...draftOf(job), name: `${job.name}-copy` }} />;
  return <Editor first={draftOf(job)} latest={job} isDeleted={isDeleted} />;
}

const toYaml = (draft: Draft): string => stringify(draft, { lineWidth: 0 });

/** The app and the name go in the request's path, so a wrong one might not reach the server's own check. */
function checkNames(draft: Draft): void {
  const wrong = ["app", "name"].filter((field) => !/^[\w-]{1,64}$/.test(String(draft[field] ?? "")));
  const fields = wrong.map((field) => ({ field, message: t("Use 1 to 64 ASCII letters, digits, - and _.") }));
  if (fields.length) throw new ApiError("invalid", "", 422, fields);
}

async function save(draft: Draft, base: Job | undefined): Promise<void> {
  checkNames(draft);
  const key = keyOf(base ?? draft);
  const condition = base ? ifMatch(base.revision) : { "If-None-Match": "*" };
  try {
    lastSaved.set(await send("put", "/apps/{app}/jobs/{name}", nameOf(key), draft as Schema["Job"], condition));
  } catch (error) {
    if (base || !hasCode(error, "revision_mismatch")) throw error;
    throw new ApiError("invalid", "", 422, [{ field: "name", message: t("This app already has a job of this name.") }]);
  }
  toast(t("Saved {name}.", { name: key }));
  go(jobLink(key));
}

/** `latest` is the stored job as it is now, and absent for a new one. */
function Editor({ first, latest, isDeleted }: { first: Draft; latest?: Job; isDeleted?: boolean }) {
  const [base, setBase] = useState({ job: latest, draft: first });
  const [draft, setDraft] = useState(first);
  const [yaml, setYaml] = useState<{ text: string; error?: string }>();
  const [judged, setJudged] = useState(first);
  const saving = useChange(() =>
    save(draft, isDeleted ? undefined : base.job).catch((error) => {
      setJudged(draft);
      throw error;
    }),
  );

  useLeaveWarning(
    changed(base.draft, draft).length > 0 || Boolean(yaml?.error),
    t("Leave without saving your changes?"),
  );

  const { error } = saving;
  useEffect(() => {
    if (error) document.querySelector<HTMLElement>('[aria-invalid="true"]')?.focus();
  }, [error]);
  // A complaint goes once its field has been changed.
  const isUntouched = (path: string): boolean => read(draft, path) === read(judged, path);
  const complaints =
    error instanceof ApiError ? error.fields.filter(({ field }) => isUntouched(field.replace(/\[.*/, ""))) : [];

  const typeYaml = (text: string): void => {
    const cron = unquotedCron(text);
    try {
      const parsed: unknown = parse(text, { logLevel: "error" });
      if (!isObject(parsed)) throw new Error(t("A job is a mapping, such as name: report."));
      // A comma between braces makes a key with no value.
      if (cron && Object.values(parsed.schedule ?? {}).includes(null)) throw new Error();
      // This also refuses an alias that contains itself.
      setDraft(JSON.parse(JSON.stringify(parsed)));
      setYaml({ text });
    } catch (error) {
      const cure = cron && t("YAML misreads this expression. Put it in quotes: {line}", { line: `cron: "${cron}"` });
      setYaml({ text, error: cure ?? (error as Error).message });
    }
  };
  const theirs =
    !isDeleted && base.job && latest && latest.revision > base.job.revision && !saving.isPending ? latest : undefined;
  const rebase = (onto: Job, keepMine: boolean): void => {
    const next = keepMine ? merge(base.draft, draft, draftOf(onto)) : draftOf(onto);
    setBase({ job: onto, draft: draftOf(onto) });
    setDraft(next);
    setYaml(yaml && { text: toYaml(next) });
    saving.reset();
  };

  const key = latest && keyOf(latest);
  const views = (
    <Segments
      label={t("View")}
      value={yaml ? "yaml" : "form"}
      options={[
        ["form", t("Form")],
        ["yaml", "YAML"],
      ]}
      onChange={(view) => yaml?.error || setYaml(view === "yaml" ? (yaml ?? { text: toYaml(draft) }) : undefined)}
    />
  );
  return (
    <form
      className="editor"
      noValidate
      onSubmit={(event) => {
        event.preventDefault();
        if (!saving.isPending) saving.mutate();
      }}
    >
      <Page
        title={key ? t("Edit {name}", { name: key }) : t("New job")}
        trail={[[t("Jobs"), "#/jobs"]]}
        actions={views}
      >
        {yaml ? (
          <>
            {Boolean(draft.script) && <ScriptWarning />}
            <CodeEditor label="YAML" language="yaml" value={yaml.text} onChange={typeYaml} />
          </>
        ) : (
          <DraftContext value={[draft, setDraft]}>
            <FieldErrors value={complaints}>
              <JobForm isNew={!latest} />
            </FieldErrors>
          </DraftContext>
        )}
        <footer>
          {theirs && (
            <Conflict
              base={base.draft}
              mine={draft}
              theirs={theirs}
              onResolve={(keepMine) => rebase(theirs, keepMine)}
            />
          )}
          {isDeleted && <Note tone="warning">{t("Someone has deleted this job. Saving creates it again.")}</Note>}
          {yaml?.error && (
            <Note tone="error">
              <strong>{t("This is not valid YAML.")}</strong>
              <pre>{yaml.error}</pre>
            </Note>
          )}
          {complaints.length > 0 && <Refusal complaints={complaints} />}
          {!theirs && !(error instanceof ApiError && error.fields.length) && <ErrorNote error={error} />}
          <div className="row">
            <Button type="submit" look="primary" disabled={Boolean(theirs || yaml?.error)} aria-busy={saving.isPending}>
              {latest ? t("Save") : t("Create")}
            </Button>
            <LinkButton href={key ? jobLink(key) : "#/jobs"}>{t("Cancel")}</LinkButton>
          </div>
        </footer>
      </Page>
    </form>
  );
}

/** Lists every complaint, since some have no field in sight: in the YAML view, none has. */
function Refusal({ complaints }: { complaints: Schema["FieldError"][] }) {
  return (
    <Note tone="error">
      <strong>{t("The job was not saved.")}</strong>
      {complaints.map(({ field, message }) => (
        <p key={field + message}>
          <code>{field}</code> {message}
        </p>
      ))}
    </Note>
  );
}
