import { parse, stringify } from "yaml";
import { type Draft, isObject } from "../../lib/draft";
import { t } from "../../text/t";
import { unquotedCron } from "./slip";

export const toYaml = (draft: Draft): string => stringify(draft, { lineWidth: 0 });

/** JSON would turn these into `null` or `{}`, which the admin takes for a setting that was left out. */
function refuseLoss(field: string, value: unknown): unknown {
  if ((typeof value === "number" && !Number.isFinite(value)) || value instanceof Set || value instanceof Map)
    throw new Error(t("{field} cannot have this value.", { field }));
  return value;
}

/** The job that the text describes, or why it describes none. */
export function fromYaml(text: string): { draft: Draft; error?: undefined } | { draft?: undefined; error: string } {
  const cron = unquotedCron(text);
  try {
    const parsed: unknown = parse(text, { logLevel: "error" });
    if (!isObject(parsed)) throw new Error(t("A job is a mapping, such as name: report."));
    // A comma between braces makes a key with no value.
    if (cron && Object.values(parsed.schedule ?? {}).includes(null)) throw new Error();
    // This also refuses an alias that contains itself.
    return { draft: JSON.parse(JSON.stringify(parsed, refuseLoss)) };
  } catch (error) {
    const cure = cron && t("YAML misreads this expression. Put it in quotes: {line}", { line: `cron: "${cron}"` });
    return { error: cure ?? (error as Error).message };
  }
}
