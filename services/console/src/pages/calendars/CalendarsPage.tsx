import { useGet } from "../../api/hooks";
import { EVERY_APP, useCan } from "../../api/roles";
import { dateTime } from "../../text/format";
import { t } from "../../text/t";
import { Button } from "../../ui/Button";
import { useDialog } from "../../ui/Dialog";
import { Badge } from "../../ui/marks";
import { Card, Page } from "../../ui/Page";
import { Empty, Loaded } from "../../ui/states";
import { Table } from "../../ui/Table";
import { JobLinks } from "../rules/JobLinks";
import { nameColumn } from "../rules/nameColumn";
import { CalendarDialog } from "./CalendarDialog";
import { weekdaysInWords } from "./weekdays";

export function CalendarsPage() {
  const calendars = useGet("/calendars", {}, { everyMs: 10_000 });
  const [dialog, open] = useDialog();
  const add = useCan()("editor", EVERY_APP) && (
    <Button look="primary" icon="plus" onClick={() => open((close) => <CalendarDialog onClose={close} />)}>
      {t("New calendar")}
    </Button>
  );
  const today = dateTime(Date.now()).slice(0, 10);
  return (
    <Page title={t("Calendars")} actions={add}>
      <Card flush>
        <Loaded query={calendars}>
          {({ items }) => (
            <Table
              label={t("Calendars")}
              rows={items}
              keyOf={(it) => it.name}
              empty={
                <Empty icon="calendar" title={t("No calendars yet")}>
                  {t("A calendar tells cron jobs which days are worked. To read one from a file:")}{" "}
                  <code>jetjob calendar import NAME FILE</code>
                </Empty>
              }
              columns={[
                nameColumn("calendar"),
                {
                  head: t("Covers"),
                  look: "tight",
                  cell: ({ from, through, warnings }) => (
                    <>
                      {from} – {through}{" "}
                      {warnings?.[0] && (
                        <Badge tone="warning">{through < today ? t("Has ended") : t("Ends soon")}</Badge>
                      )}
                    </>
                  ),
                },
                { head: t("Working week"), look: "tight muted", cell: weekdaysInWords },
                { head: t("Used by"), look: "fill", cell: (it) => <JobLinks of={it.name} jobs={it.used_by} /> },
              ]}
            />
          )}
        </Loaded>
      </Card>
      {dialog}
    </Page>
  );
}
