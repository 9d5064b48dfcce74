import { useState } from "react";
import { ifUnchanged, type Job, keyOf, nameOf, send } from "../../api/client";
import { useCan } from "../../api/roles";
import { go, jobLink } from "../../lib/router";
import { t } from "../../text/t";
import { isName, nameProblem } from "../../ui/checks";
import { type Closable, Dialog } from "../../ui/Dialog";
import { Field, Input } from "../../ui/fields";
import { useAppNames } from "../../ui/filters";
import { Note } from "../../ui/states";
import { lastSaved } from "../editor/lastSaved";
import { useLatest } from "./useLatest";

export function RenameDialog({ job, onClose }: { job: Job } & Closable) {
  const key = keyOf(job);
  const [latest, changeNote] = useLatest(key, job);
  const [app, setApp] = useState(nameOf(key).app);
  const [name, setName] = useState(nameOf(key).name);
  const [apps, can] = [useAppNames(), useCan()];
  const to = keyOf({ app, name });
  const run = async (): Promise<string> => {
    lastSaved.set(
      await send("post", "/apps/{app}/jobs/{name}/rename", nameOf(key), { to }, ifUnchanged(latest ?? job)),
    );
    // Back must not lead to a name that is gone.
    go(jobLink(to), { replace: true });
    return t("{old} is now {name}.", { old: key, name: to });
  };
  return (
    <Dialog title={t("Rename or move {name}", { name: key })} action={{ text: t("Rename"), run }} onClose={onClose}>
      <p className="muted">
        {t("It keeps its history, failures, versions, pause, ticks and parents. Its job file needs the new name too.")}
      </p>
      <div className="fields">
        <Field label={t("App")}>
          <Input
            required
            offers={apps.filter((it) => can("editor", it))}
            value={app}
            problem={nameProblem(app) || (!can("editor", app) && t("You are not an editor of this app."))}
            onChange={(app) => setApp(app.trim())}
          />
        </Field>
        <Field label={t("Name")} name="to">
          <Input
            required
            value={name}
            problem={nameProblem(name) || (to === key && t("This is its present name."))}
            onChange={(name) => setName(name.trim())}
          />
        </Field>
      </div>
      {isName(app) && app !== job.app && !apps.includes(app) && (
        <Note tone="warning">
          {t("No online executor of {app} offers this. Runs will wait until one does.", { app })}
        </Note>
      )}
      {changeNote}
    </Dialog>
  );
}
