import { useGet } from "../../api/hooks";
import { EVERY_APP, useCan } from "../../api/roles";
import { t } from "../../text/t";
import { Facts } from "../../ui/Page";
import { JobLinks } from "../rules/JobLinks";
import { RulePage } from "../rules/RulePage";
import { CalendarDialog } from "./CalendarDialog";
import { DaysForm } from "./DaysForm";
import { weekdaysInWords } from "./weekdays";

export function CalendarPage({ name }: { name: string }) {
  const query = useGet("/calendars/{name}", { name }, { everyMs: 5000 });
  const mayEdit = useCan()("editor", EVERY_APP);
  return (
    <RulePage
      kind="calendar"
      name={name}
      listTitle={t("Calendars")}
      query={query}
      Editor={mayEdit ? CalendarDialog : undefined}
    >
      {(calendar) => (
        <>
          <Facts
            items={[
              [
                t("Covers"),
                <>
                  <time>{calendar.from}</time> – <time>{calendar.through}</time>
                </>,
              ],
              [t("Working week"), weekdaysInWords(calendar)],
              [t("Used by"), <JobLinks key="users" of={name} jobs={calendar.used_by} />],
            ]}
          />
          <DaysForm calendar={calendar} mayEdit={mayEdit} />
        </>
      )}
    </RulePage>
  );
}
