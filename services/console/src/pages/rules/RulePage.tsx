import type { UseQueryResult } from "@tanstack/react-query";
import { type ComponentType, type ReactNode, useState } from "react";
import { hasCode, type Schema } from "../../api/client";
import { t } from "../../text/t";
import { Button } from "../../ui/Button";
import { Page } from "../../ui/Page";
import { ErrorNote, Loaded, useLastError } from "../../ui/states";
import { DeleteRuleDialog } from "./DeleteRuleDialog";
import type { Editing } from "./RuleDialog";
import { RuleWarnings } from "./RuleWarnings";

interface Props<Rule> {
  kind: "calendar" | "pool";
  name: string;
  listTitle: string;
  query: UseQueryResult<Rule>;
  /** Absent if the viewer may not change it. */
  Editor?: ComponentType<Editing<Rule>>;
  children(rule: Rule): ReactNode;
}

/** The frame of a calendar's or a pool's page. */
export function RulePage<Rule extends Schema["Named_Calendar" | "Named_Pool"]>(props: Props<Rule>) {
  const { kind, name, listTitle, query, Editor, children } = props;
  const [dialog, setDialog] = useState<"edit" | "delete">();
  const error = useLastError(query);
  const isGone = hasCode(error, `${kind}_not_found`);
  const rule = isGone ? undefined : query.data;
  const close = (): void => setDialog(undefined);
  const actions = Editor && rule && (
    <>
      <Button icon="edit" onClick={() => setDialog("edit")}>
        {t("Edit")}
      </Button>
      <Button icon="trash" label={t("Delete")} onClick={() => setDialog("delete")} />
    </>
  );
  return (
    <Page title={name} trail={[[listTitle, `#/${kind}s`]]} about={rule?.description} actions={actions}>
      <RuleWarnings warnings={rule?.warnings} />
      {isGone ? <ErrorNote error={error} /> : <Loaded query={query}>{children}</Loaded>}
      {dialog === "edit" && Editor && <Editor editing={name} latest={rule} onClose={close} />}
      {dialog === "delete" && query.data && <DeleteRuleDialog kind={kind} rule={query.data} onClose={close} />}
    </Page>
  );
}
