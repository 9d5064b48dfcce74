import type { Schema } from "../../api/client";
import { t } from "../../text/t";
import { List } from "../../ui/List";
import { Time } from "../../ui/marks";
import { Card } from "../../ui/Page";

function inWords({ kind, by, step }: Schema["Action"]): string {
  const values = { by, step: step ?? "" };
  const words: Record<typeof kind, string> = {
    resume: step ? t("{by} resumed the run from {step}", values) : t("{by} resumed the run", values),
    approve: t("{by} approved {step}", values),
    reject: t("{by} rejected {step}", values),
    mark_succeeded: t("{by} marked {step} as succeeded", values),
  };
  return words[kind];
}

/** The run's `actions`, newest first. */
export function Interventions({ actions }: { actions: Schema["Action"][] }) {
  const rows = actions.map((action, place) => ({ ...action, place })).reverse();
  return (
    <Card title={t("Done by hand")} flush>
      <List
        label={t("Done by hand")}
        rows={rows}
        keyOf={({ place }) => place}
        look="upcoming"
        atFirst={10}
        empty={null}
      >
        {(action) => (
          <>
            <div>
              {inWords(action)}
              {action.note && <small>{action.note}</small>}
            </div>
            <Time at={action.at} />
          </>
        )}
      </List>
    </Card>
  );
}
