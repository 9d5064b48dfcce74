import { useCan } from "../../api/roles";
import { DISCONNECTS, MISFIRES, OVERLAPS, ROUTE_HINTS, ROUTES } from "../../text/codes";
import { t, word } from "../../text/t";
import { nameProblem } from "../../ui/checks";
import { Check, Field, ListInput } from "../../ui/fields";
import { useAppNames } from "../../ui/filters";
import { Card } from "../../ui/Page";
import { ChannelChecks } from "../alerts/ChannelChecks";
import { Placement } from "./Placement";
import { ScheduleFields } from "./ScheduleFields";
import { Fold, Setting, useDraft } from "./settings";
import type { ChosenStep } from "./useChosenStep";
import { Work } from "./Work";

export function JobForm({ isNew, chosen }: { isNew: boolean; chosen: ChosenStep }) {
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
      <Work chosen={chosen} />
      <Card flush>
        <Policies />
        <Alerting />
      </Card>
    </>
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
      <Placement />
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
      <Fold title={t("Needs")} names={["needs"]}>
        <Field
          label={t("Jobs whose latest tick must have succeeded first")}
          name="needs"
          hint={t("APP/NAME, or NAME within this app, with commas between.")}
        >
          <ListInput value={list("needs")} onChange={(needs) => set("needs", needs.length ? needs : undefined)} />
        </Field>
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
