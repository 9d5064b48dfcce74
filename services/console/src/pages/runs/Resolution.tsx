import type { Run } from "../../api/client";
import { RESOLUTIONS } from "../../text/codes";
import { dateTime } from "../../text/format";
import { t, word } from "../../text/t";
import { Badge, RunId } from "../../ui/marks";
import { Note } from "../../ui/states";

export function ResolutionBadge({ run: { unresolved, resolution } }: { run: Run }) {
  if (unresolved) return <Badge tone="error">{t("Unresolved")}</Badge>;
  return (
    resolution && (
      <Badge tone={resolution.kind === "dismissed" ? "plain" : "succeeded"}>{word(RESOLUTIONS, resolution.kind)}</Badge>
    )
  );
}

export function ResolutionNote({ run: { resolution } }: { run: Run }) {
  if (!resolution) return null;
  const time = dateTime(resolution.at);
  if (resolution.kind === "dismissed")
    return (
      <Note tone="info">
        {t("{by} dismissed it at {time}:", { by: resolution.by, time })} {resolution.note}
      </Note>
    );
  return (
    <Note tone="succeeded">
      {resolution.kind === "mended"
        ? t("At {time} its work was done by:", { time })
        : t("At {time} a later run made up for it:", { time })}{" "}
      <RunId id={resolution.run_id} />
    </Note>
  );
}
