import { type Job, nameOf, type Schema } from "../../api/client";
import { useGet } from "../../api/hooks";
import { useCan } from "../../api/roles";
import { differences } from "../../lib/draft";
import { dateTime } from "../../text/format";
import { t } from "../../text/t";
import { Button } from "../../ui/Button";
import { useDialog } from "../../ui/Dialog";
import { Differences } from "../../ui/Differences";
import { List } from "../../ui/List";
import { Badge } from "../../ui/marks";
import { Card } from "../../ui/Page";
import { Empty, Loaded } from "../../ui/states";
import { DEFAULTS, draftOf } from "../editor/draft";
import { RestoreDialog } from "./RestoreDialog";
import { isDeclared } from "./source";

export function Versions({ jobKey, job }: { jobKey: string; job?: Job }) {
  const name = nameOf(jobKey);
  const versions = useGet("/apps/{app}/jobs/{name}/versions", name);
  const mayRestore = useCan()("editor", name.app) && !isDeclared(job);
  const [dialog, open] = useDialog();
  const restore = (version: Schema["Version"]): void =>
    open((close) => <RestoreDialog jobKey={jobKey} job={job} version={version} onClose={close} />);
  return (
    <Card flush>
      <Loaded query={versions}>
        {({ items }) => (
          <List
            label={t("Versions")}
            rows={items}
            keyOf={(version) => version.revision}
            look="version"
            empty={<Empty icon="audit" title={t("No versions are kept of this job")} />}
          >
            {(version) => (
              <>
                <div className="row">
                  <strong>{t("Revision {revision}", { revision: String(version.revision) })}</strong>
                  {version.revision === job?.revision && <Badge tone="info">{t("Current")}</Badge>}
                  {!version.job && <Badge tone="error">{t("Deleted")}</Badge>}
                  <span className="muted spring">{[dateTime(version.at), version.by].filter(Boolean).join(" · ")}</span>
                  {mayRestore && version.job && version.revision !== job?.revision && (
                    <Button icon="again" onClick={() => restore(version)}>
                      {t("Restore")}
                    </Button>
                  )}
                </div>
                {version.job && (
                  <Differences
                    differences={
                      version === items.at(-1) ? differences(name, draftOf(version.job), DEFAULTS) : version.differences
                    }
                  />
                )}
              </>
            )}
          </List>
        )}
      </Loaded>
      {dialog}
    </Card>
  );
}
