import { useGet } from "../../api/hooks";
import { EVERY_APP, useCan } from "../../api/roles";
import { count } from "../../text/format";
import { t } from "../../text/t";
import { Button } from "../../ui/Button";
import { useDialog } from "../../ui/Dialog";
import { Card, Page } from "../../ui/Page";
import { Empty, Loaded } from "../../ui/states";
import { Table } from "../../ui/Table";
import { nameColumn } from "../rules/nameColumn";
import { appsInWords, limitInWords, rateInWords } from "./limits";
import { PoolDialog } from "./PoolDialog";

const figure = (number: number | undefined): string => (number === undefined ? t("Unknown") : count(number));

export function PoolsPage() {
  const pools = useGet("/pools", {});
  const [dialog, open] = useDialog();
  const add = useCan()("admin", EVERY_APP) && (
    <Button look="primary" icon="plus" onClick={() => open((close) => <PoolDialog onClose={close} />)}>
      {t("New pool")}
    </Button>
  );
  return (
    <Page title={t("Pools")} actions={add}>
      <Card flush>
        <Loaded query={pools}>
          {({ items }) => (
            <Table
              label={t("Pools")}
              rows={items}
              keyOf={(it) => it.name}
              empty={
                <Empty icon="pool" title={t("No pools yet")}>
                  {t("A pool limits how many attempts run at once, or how often they start, across jobs and apps.")}
                </Empty>
              }
              columns={[
                nameColumn("pool"),
                { head: t("Holding"), look: "tight end", cell: (it) => figure(it.state?.holding) },
                { head: t("Waiting"), look: "tight end", cell: (it) => figure(it.state?.waiting) },
                { head: t("Attempts at once"), look: "tight end", cell: limitInWords },
                { head: t("Rate of starts"), look: "tight next", cell: rateInWords },
                { head: t("Apps that may use it"), look: "fill muted", cell: appsInWords },
              ]}
            />
          )}
        </Loaded>
      </Card>
      {dialog}
    </Page>
  );
}
