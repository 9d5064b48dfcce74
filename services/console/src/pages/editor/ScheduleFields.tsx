import { use, useRef } from "react";
import { ApiError, type Schema } from "../../api/client";
import { type Draft, isObject } from "../../lib/draft";
import { useSettled } from "../../lib/hooks";
import { dateTime, daysInWords, scheduleInWords, viewerZone } from "../../text/format";
import { locale, t } from "../../text/t";
import { Segments } from "../../ui/Button";
import { Complaints, FieldErrors } from "../../ui/complaints";
import { Card } from "../../ui/Page";
import { useClusterZone } from "../../ui/ScheduleText";
import { Note, useLastError } from "../../ui/states";
import { CalendarFields } from "./CalendarFields";
import { CronBuilder } from "./CronBuilder";
import { Fold, Setting, useDraft } from "./settings";
import { usePreview } from "./usePreview";

const FIRST_VALUES = { cron: "0 0 3 * * ?", every: "10m", delay: "1m", at: "" };
const ZONES = [...new Set(["UTC", ...Intl.supportedValuesOf("timeZone")])];

export function ScheduleFields() {
  const { draft, text, set } = useDraft();
  const schedule = isObject(draft.schedule) ? draft.schedule : undefined;
  const kind = (["cron", "every", "delay", "at"] as const).find((kind) => schedule?.[kind] !== undefined) ?? "none";
  const clusterZone = useClusterZone();

  const settled = useSettled(schedule) as Schema["Schedule"] | undefined;
  const preview = usePreview(kind !== "none" && text(`schedule.${kind}`) ? settled : undefined);
  const error = useLastError(preview);
  const ofSaving = use(FieldErrors);

  // A look at another kind must not cost the job its schedule.
  const parked = useRef<Record<string, Draft>>({});
  const choose = (to: typeof kind): void => {
    if (to === kind) return;
    if (schedule) {
      const { start, end, jitter, ...own } = schedule;
      Object.assign(parked.current, { [kind]: own, bounds: { start, end, jitter } });
    }
    const { [to]: own, bounds } = parked.current;
    set("schedule", to === "none" ? undefined : { [to]: FIRST_VALUES[to], ...own, ...bounds });
  };
  return (
    <FieldErrors
      value={
        error instanceof ApiError && !ofSaving.some(({ field }) => field.startsWith("schedule"))
          ? error.fields
          : ofSaving
      }
    >
      <Card title={t("Schedule")}>
        <Segments
          label={t("Kind of schedule")}
          value={kind}
          onChange={choose}
          options={[
            ["cron", "Cron"],
            ["every", t("Fixed rate")],
            ["delay", t("Fixed delay")],
            ["at", t("Once")],
            ["none", t("None")],
          ]}
        />
        <Complaints name="schedule" />
        {kind === "none" ? (
          <p className="muted">{t("The job runs only by hand, or as another job's child.")}</p>
        ) : (
          <>
            <div className="halves">
              <div className="stack">
                {kind === "cron" && (
                  <>
                    <div className="fields">
                      <Setting
                        name="schedule.cron"
                        label={t("Cron expression")}
                        kind="mono"
                        stays
                        hint={t("Unix or Quartz style.")}
                      />
                      <Setting name="schedule.tz" label={t("Time zone")} offers={ZONES} placeholder={clusterZone} />
                    </div>
                    <CronBuilder cron={text("schedule.cron")} onChange={(cron) => set("schedule.cron", cron)} />
                    <CalendarFields />
                  </>
                )}
                {kind === "every" && (
                  <Setting
                    name="schedule.every"
                    label={t("Period")}
                    stays
                    hint={t("Such as 30s, 10m or 1h 30m, however long the runs take.")}
                  />
                )}
                {kind === "delay" && (
                  <Setting
                    name="schedule.delay"
                    label={t("Delay")}
                    stays
                    hint={t("Such as 30s or 10m, counted from the end of the last run.")}
                  />
                )}
                {kind === "at" && (
                  <Setting
                    name="schedule.at"
                    label={t("Time")}
                    kind="time"
                    stays
                    hint={t("Times in {zone}", { zone: viewerZone })}
                  />
                )}
              </div>
              <div className="preview">
                {preview.data && !error && text(`schedule.${kind}`) ? (
                  <NextTimes schedule={settled} preview={preview.data} />
                ) : (
                  <p className="muted">{t("The next due times appear here once the schedule is valid.")}</p>
                )}
              </div>
            </div>
            <Fold title={t("Start, end and jitter")} names={["schedule.start", "schedule.end", "schedule.jitter"]}>
              <div className="fields">
                <Setting name="schedule.start" label={t("Not before")} kind="time" />
                <Setting name="schedule.end" label={t("Not after")} kind="time" />
                <Setting
                  name="schedule.jitter"
                  label={t("Jitter")}
                  placeholder={t("None")}
                  hint={t("Each tick fires late by a fixed offset below this.")}
                />
              </div>
            </Fold>
          </>
        )}
      </Card>
    </FieldErrors>
  );
}

function NextTimes({ schedule, preview }: { schedule?: Schema["Schedule"]; preview: Schema["Preview"] }) {
  const zones = [...new Set([preview.zone, viewerZone])];
  const inZone = (at: string, timeZone: string): string =>
    `${new Date(at).toLocaleDateString(locale(), { weekday: "short", timeZone })} ${dateTime(at, timeZone)}`;
  // Left over from the YAML view, a value may be of any type.
  const texts = Object.fromEntries(Object.entries(schedule ?? {}).filter(([, value]) => typeof value === "string"));
  const ticks = [...preview.next.map((at) => ({ at, reason: undefined })), ...(preview.skipped ?? [])];
  ticks.sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
  return (
    <>
      <strong>{scheduleInWords(texts)}</strong>
      {schedule?.calendar && <small>{daysInWords(schedule)}</small>}
      {preview.warnings?.map((warning) => (
        <Note key={warning} tone="warning">
          {warning}
        </Note>
      ))}
      <table>
        <thead>
          <tr>
            {zones.map((zone) => (
              <th key={zone} scope="col">
                {zone === preview.zone ? zone : t("{zone} (yours)", { zone })}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {ticks.map(({ at, reason }) =>
            reason ? (
              <tr key={`skipped ${at}`} className="skipped">
                <td colSpan={zones.length}>
                  <s>{inZone(at, preview.zone)}</s>
                  <small>{reason.message}</small>
                </td>
              </tr>
            ) : (
              <tr key={at}>
                {zones.map((zone) => (
                  <td key={zone}>{inZone(at, zone)}</td>
                ))}
              </tr>
            ),
          )}
        </tbody>
      </table>
    </>
  );
}
