import { useRef, useState } from "react";
import { get, hasCode, type Job, keyOf, nameOf, type Schema, send } from "../../api/client";
import { useGet } from "../../api/hooks";
import type { Draft } from "../../lib/draft";
import { go, jobLink, useLeaveWarning, useLocation } from "../../lib/router";
import { t } from "../../text/t";
import { Button, LinkButton, Segments } from "../../ui/Button";
import { Conflict } from "../../ui/Conflict";
import { nameProblem } from "../../ui/checks";
import { refusal } from "../../ui/complaints";
import { Form, Refusal } from "../../ui/Form";
import { Page } from "../../ui/Page";
import { Loaded, Loading, Note, useLastError } from "../../ui/states";
import { useAction } from "../../ui/useAction";
import { useCreation } from "../../ui/useCreation";
import { useEdit } from "../../ui/useEdit";
import { DeclaredNote, isDeclared, TakeoverNote } from "../job/source";
import { DEFAULTS, draftOf, WORK } from "./draft";
import { JobForm } from "./JobForm";
import { lastSaved } from "./lastSaved";
import { DraftContext } from "./settings";
import { useChosenStep } from "./useChosenStep";
import { YamlView } from "./YamlView";
import { fromYaml, toYaml } from "./yaml";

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
  if (!key) return <Editor blank={{ app, name: undefined, schedule: { cron: "0 0 3 * * ?" } }} />;
  if (!job) return <Loaded query={query}>{() => <Loading />}</Loaded>;

  if (copying) return <Editor blank={{ ...draftOf(job), name: `${job.name}-copy` }} />;
  if (isDeclared(job))
    return (
      <Page
        title={t("Edit {name}", { name: key })}
        trail={[
          [t("Jobs"), "#/jobs"],
          [key, jobLink(key)],
        ]}
      >
        <DeclaredNote />
      </Page>
    );
  return <Editor blank={draftOf(job)} editing={key} latest={isDeleted ? undefined : job} />;
}

/** The stored job, if saving this one would not change it. */
async function storedAs(job: Schema["Job"]): Promise<Job | undefined> {
  const plan = await send("post", "/plan", {}, { jobs: [job] });
  return plan[0]?.change === "unchanged" ? get("/apps/{app}/jobs/{name}", nameOf(keyOf(job))) : undefined;
}

/** `latest` is the stored job as it is now. Without one, the draft starts as `blank`. */
function Editor({ blank, editing, latest }: { blank: Draft; editing?: string; latest?: Job }) {
  const edit = useEdit<Job, Draft>({ latest, draftOf, blank, defaults: DEFAULTS, together: WORK });
  const { draft, setDraft } = edit;
  const [yaml, setYaml] = useState<{ text: string; error?: string }>();
  const { create } = useCreation();
  const save = async (): Promise<string> => {
    // The YAML view has no fields that would check these.
    for (const field of ["app", "name"]) {
      const problem = nameProblem(String(draft[field] ?? ""));
      if (problem) throw refusal(field, problem);
    }
    const [key, job] = [editing ?? keyOf(draft), draft as Schema["Job"]];
    const put = (): Promise<Job> => send("put", "/apps/{app}/jobs/{name}", nameOf(key), job, edit.condition);
    lastSaved.set(await (latest ? put() : create(key, put, () => storedAs(job))));
    go(jobLink(key));
    return t("Saved {name}.", { name: key });
  };
  const saving = useAction(save, { showsError: true });
  const chosen = useChosenStep(draft, saving.error);
  useLeaveWarning(edit.changes.length > 0 || Boolean(yaml?.error), t("Leave without saving your changes?"));

  const conflict = saving.isPending ? undefined : edit.conflict;
  const versions = useGet("/apps/{app}/jobs/{name}/versions", nameOf(editing ?? ""), { enabled: Boolean(conflict) });
  const resolve = (keepMine: boolean): void => {
    const next = edit.resolve(keepMine);
    setYaml(yaml && { text: toYaml(next) });
    saving.reset();
  };
  const typeYaml = (text: string): void => {
    const { draft, error } = fromYaml(text);
    if (draft) setDraft(draft);
    setYaml({ text, error });
  };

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
    <Form className="editor" error={saving.error} onSubmit={saving.start}>
      <Page
        title={editing ? t("Edit {name}", { name: editing }) : t("New job")}
        trail={[[t("Jobs"), "#/jobs"]]}
        actions={views}
      >
        {yaml ? (
          <YamlView key={edit.round} text={yaml.text} job={draft} chosen={chosen} onChange={typeYaml} />
        ) : (
          <DraftContext key={edit.round} value={[draft, setDraft]}>
            <JobForm isNew={!editing} chosen={chosen} />
          </DraftContext>
        )}
        <footer>
          {yaml?.error && (
            <Note tone="error">
              <strong>{t("This is not valid YAML.")}</strong>
              <pre>{yaml.error}</pre>
            </Note>
          )}
          {conflict ? (
            <Conflict
              conflict={conflict}
              by={versions.data?.items.find(({ revision }) => revision === latest?.revision)?.by}
              obstacle={yaml?.error && t("To keep your changes, mend the YAML first.")}
              onResolve={resolve}
            />
          ) : (
            <Refusal error={saving.error} />
          )}
          <TakeoverNote job={latest} />
          {edit.isDeleted && <Note tone="warning">{t("Someone has deleted this job. Saving creates it again.")}</Note>}
          <div className="row">
            <Button
              once
              type="submit"
              look="primary"
              disabled={Boolean(conflict || yaml?.error)}
              busy={saving.isPending}
            >
              {editing ? t("Save") : t("Create")}
            </Button>
            <LinkButton href={editing ? jobLink(editing) : "#/jobs"}>{t("Cancel")}</LinkButton>
          </div>
        </footer>
      </Page>
    </Form>
  );
}
