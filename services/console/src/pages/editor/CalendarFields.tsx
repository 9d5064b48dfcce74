import { SLOWLY, useGet } from "../../api/hooks";
import { ON_HOLIDAYS } from "../../text/codes";
import { t } from "../../text/t";
import { Field, type Options, Select } from "../../ui/fields";
import { Setting, useDraft } from "./settings";

export function CalendarFields() {
  const { text, set } = useDraft();
  const calendars: Options = useGet("/calendars", {}, SLOWLY).data?.items.map(({ name }) => [name, name]) ?? [];
  const [calendar, onHoliday, nth] = ["calendar", "on_holiday", "business_day"].map((it) => text(`schedule.${it}`));
  const choose = (name: string): void => {
    set("schedule.calendar", name || undefined);
    if (!name) for (const own of ["on_holiday", "business_day"]) set(`schedule.${own}`, undefined);
  };
  // What is set stays in sight even where it does not apply, so that its refusal can be mended.
  return (
    <div className="fields">
      <Field label={t("Calendar")} name="schedule.calendar">
        <Select value={calendar} onChange={choose} options={[["", t("None")], ...calendars]} />
      </Field>
      {(calendar || nth) && (
        <Setting
          name="schedule.business_day"
          label={t("Only on the month's business day")}
          kind="signed"
          placeholder={t("Any")}
          hint={t("1 is the first, and -1 the last.")}
        />
      )}
      {((calendar && !nth) || onHoliday) && (
        <Setting name="schedule.on_holiday" label={t("A tick on a day off")} choices={ON_HOLIDAYS} />
      )}
    </div>
  );
}
