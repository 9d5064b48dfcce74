import { SLOWLY, useGet } from "../../api/hooks";
import { useCan } from "../../api/roles";
import { useSettled } from "../../lib/hooks";
import { LANGUAGES } from "../../text/codes";
import { t } from "../../text/t";
import { Button } from "../../ui/Button";
import CodeEditor from "../../ui/CodeEditor";
import { isName } from "../../ui/checks";
import { Complaints } from "../../ui/complaints";
import { Note } from "../../ui/states";
import { Setting, useDraft } from "./settings";
import { handlerOf } from "./steps";

export function ScriptWarning() {
  return (
    <Note tone="warning">
      {t(
        "Editing a script is running code on this app's executors. It can do and read all that their system user can.",
      )}
    </Note>
  );
}

/** The handler or the script of a job or a step. `otherwise` says what an empty handler means, if it may be empty. */
export function Runnable({ app: typedApp, otherwise }: { app: string; otherwise?: string }) {
  const { draft, text, set, path } = useDraft();
  const app = useSettled(typedApp);
  const executors = useGet("/executors", { app }, { ...SLOWLY, enabled: useCan()("viewer", app) && isName(app) });
  const offered = executors.data?.items.flatMap(({ state, handlers }) => (state === "online" ? handlers : [])) ?? [];
  const handlers = [...new Set(offered)].filter((handler) => !handler.startsWith("script:")).sort();
  const wanted = handlerOf(draft);
  const lack = executors.data && wanted && !offered.includes(wanted) && (
    <span className="tone-warning toned">
      {t("No online executor of {app} offers this. Runs will wait until one does.", { app })}
    </span>
  );
  return draft.script ? (
    <>
      <ScriptWarning />
      <div className="fields">
        <Setting name="script.language" label={t("Language")} choices={LANGUAGES} hint={lack} />
      </div>
      <CodeEditor
        label={t("Script")}
        language={text("script.language")}
        value={text("script.source")}
        onChange={(source) => set("script.source", source)}
      />
      <Complaints name={path("script.source")} />
      <Complaints name={path("script")} />
    </>
  ) : (
    <>
      <Setting
        name="handler"
        label={t("Handler")}
        kind="mono"
        offers={handlers}
        placeholder={otherwise}
        problem={!text("handler") && !otherwise && t("Fill this in.")}
        hint={lack}
      />
      {handlers.length > 0 && (
        <div className="row offers">
          <span className="hint">{t("Offered by online executors:")}</span>
          {handlers.slice(0, 12).map((handler) => (
            <Button key={handler} onClick={() => set("handler", handler)}>
              {handler}
            </Button>
          ))}
        </div>
      )}
    </>
  );
}
