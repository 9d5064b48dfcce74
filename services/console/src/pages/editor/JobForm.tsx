import { useRef } from "react";
import { SLOWLY, useGet } from "../../api/hooks";
import { useCan } from "../../api/roles";
import { useSettled } from "../../lib/hooks";
import { DISCONNECTS, EXIT_CODES, LANGUAGES, MISFIRES, OVERLAPS, ROUTE_HINTS, ROUTES } from "../../text/codes";
import { t, word } from "../../text/t";
import { Button, Segments } from "../../ui/Button";
import CodeEditor from "../../ui/CodeEditor";
import { isName, nameProblem } from "../../ui/checks";
import { Complaints } from "../../ui/complaints";
import { Check, Field, ListInput } from "../../ui/fields";
import { useAppNames } from "../../ui/filters";
import { Card } from "../../ui/Page";
import { Note } from "../../ui/states";
import { ChannelChecks } from "../alerts/ChannelChecks";
import { ScheduleFields } from "./ScheduleFields";
import { Fold, Setting, useDraft } from "./settings";

export function JobForm({ isNew }: { isNew: boolean }) {
  const { draft, text, list, set } = useDraft();
  const can = useCan();
  const apps = useAppNames().filter((app) => can("editor", app));
  return (
    <>
      <Card>
        <div className="fields">
          <Setting
            name="app"
            label={t("App")}
            offers={apps}
            problem={nameProblem(text("app"))}
            disabled={!isNew}
            hint={t("Its executors run the job.")}
          />
          <Setting
            name="name"
            label={t("Name")}
            problem={nameProblem(text("name"))}
            disabled={!isNew}
            hint={t("Letters, digits, - and _.")}
          />
          <Setting name="owner" label={t("Owner")} placeholder={t("Optional")} />
        </div>
        <Setting name="description" label={t("Description")} kind="lines" placeholder={t("Optional")} />
        <Field label={t("Tags")} name="tags" hint={t("With commas between. Lists can be filtered by them.")}>
          <ListInput value={list("tags")} onChange={(tags) => set("tags", tags.length ? tags : undefined)} />
        </Field>
        <Check checked={draft.paused === true} onChange={(paused) => set("paused", paused || undefined)}>
          {t("Paused: it runs only by hand or as a child")}
        </Check>
      </Card>
      <ScheduleFields />
      <Work />
      <Card flush>
        <Policies />
        <Alerting />
      </Card>
    </>
  );
}

export function ScriptWarning() {
  return (
    <Note tone="warning">
      {t(
        "Editing a script is running code on this app's executors. It can do and read all that their system user can.",
      )}
    </Note>
  );
}

function Work() {
  const { draft, text, set } = useDraft();
  const app = useSettled(text("app"));
  const executors = useGet("/executors", { app }, { ...SLOWLY, enabled: useCan()("viewer", app) && isName(app) });
  const offered = executors.data?.items.flatMap(({ state, handlers }) => (state === "online" ? handlers : [])) ?? [];
  const handlers = [...new Set(offered)].filter((handler) => !handler.startsWith("script:")).sort();
  const kind = draft.script ? "script" : "handler";

  // What was typed for the other kind comes back on switching back.
  const parked = useRef<Record<string, unknown>>({ script: { language: "shell", source: "" } });
  const choose = (to: typeof kind): void => {
    if (to === kind) return;
    parked.current[kind] = draft[kind];
    set(kind, undefined);
    set(to, parked.current[to]);
  };
  const wanted = kind === "script" ? `script:${text("script.language")}` : text("handler");
  const lack = executors.data && wanted && !offered.includes(wanted) && (
    <span className="tone-warning toned">
      {t("No online executor of {app} offers this. Runs will wait until one does.", { app })}
    </span>
  );
  return (
    <Card title={t("What it runs")}>
      <Segments
        label={t("What it runs")}
        value={kind}
        onChange={choose}
        options={[
          ["handler", t("A handler")],
          ["script", t("A script")],
        ]}
      />
      {kind === "handler" ? (
        <>
          <Setting
            name="handler"
            label={t("Handler")}
            kind="mono"
            offers={handlers}
            problem={!text("handler") && t("Fill this in.")}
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
      ) : (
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
          <Complaints name="script.source" />
          <Complaints name="script" />
        </>
      )}
      <Setting name="params" label={t("Params")} kind="lines" hint={t("Text that is handed over as it is.")} />
      <div className="fields">
        <Setting
          name="timeout"
          label={t("Timeout")}
          placeholder={t("None")}
          hint={t("For each attempt, such as 30m.")}
        />
        <Setting name="retries" label={t("Retries")} kind="number" />
        <Setting
          name="retry_backoff"
          label={t("Wait before a retry")}
          hint={t("It doubles each time, up to an hour.")}
        />
        <Setting name="exit_codes" label={t("Exit codes")} choices={EXIT_CODES} />
        <Setting
          name="make_up_within"
          label={t("A success makes up for failures within")}
          placeholder={text("misfire") === "fire_all" ? "0s" : "1h"}
          hint={t("With 0s, each failure stays until it is rerun or dismissed.")}
        />
      </div>
    </Card>
  );
}

function Policies() {
  const { text, list, set } = useDraft();
  return (
    <>
      <Fold title={t("Routing and shards")} names={["route", "shards"]}>
        <div className="fields">
          <Setting
            name="route"
            label={t("Route")}
            choices={ROUTES}
            hint={word(ROUTE_HINTS, text("route") || "queue")}
          />
          <Setting
            name="shards"
            label={t("Shards")}
            kind="number"
            placeholder={text("route") === "sharding_broadcast" ? t("One for each executor") : "1"}
          />
        </div>
      </Fold>
      <Fold title={t("Overlap and misfire")} names={["overlap", "max_waiting", "misfire", "misfire_after"]}>
        <div className="fields two">
          <Setting name="overlap" label={t("While an earlier run is open")} choices={OVERLAPS} />
          <Setting
            name="max_waiting"
            label={t("Runs that may wait")}
            kind="number"
            hint={t("Further ticks are skipped.")}
          />
          <Setting name="misfire" label={t("When ticks were missed")} choices={MISFIRES} />
          <Setting name="misfire_after" label={t("A tick counts as missed after")} />
        </div>
      </Fold>
      <Fold title={t("Lost executors")} names={["lost_after", "on_disconnect"]}>
        <div className="fields">
          <Setting name="lost_after" label={t("An attempt is lost after a silence of")} />
          <Setting name="on_disconnect" label={t("When its executor is cut off")} choices={DISCONNECTS} />
        </div>
      </Fold>
      <Fold title={t("Children")} names={["children"]}>
        <Field
          label={t("Jobs to run after each success")}
          name="children"
          hint={t("APP/NAME, or NAME within this app, with commas between.")}
        >
          <ListInput
            value={list("children")}
            onChange={(children) => set("children", children.length ? children : undefined)}
          />
        </Field>
      </Fold>
    </>
  );
}

function Alerting() {
  const { draft, list, set } = useDraft();
  const hasOwn = draft.alerts != null;
  return (
    <Fold title={t("Alerts")} names={["alerts", "expect.start_within", "expect.finish_within", "expect.success_every"]}>
      <Check checked={!hasOwn} onChange={(ofApp) => set("alerts", ofApp ? undefined : [])}>
        {t("Use the app's channels")}
      </Check>
      {hasOwn && <ChannelChecks value={list("alerts")} onChange={(alerts) => set("alerts", alerts)} />}
      <div className="fields">
        <Setting name="expect.start_within" label={t("Alert if a run waits longer than")} placeholder="5m" />
        <Setting
          name="expect.finish_within"
          label={t("Alert if a run takes longer than")}
          placeholder={t("No limit")}
        />
        <Setting name="expect.success_every" label={t("Alert if nothing succeeds for")} placeholder={t("No limit")} />
      </div>
    </Fold>
  );
}
