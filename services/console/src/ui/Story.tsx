import type { Schema } from "../api/client";
import { runLink } from "../lib/router";
import { t } from "../text/t";
import { Time } from "./marks";
import { Prose } from "./Prose";
import { Note } from "./states";
import { useSome } from "./useSome";

/** The server's account of a tick or a run. `runId` is the run whose page this is, if any. */
export function Story({ why, runId }: { why: Schema["Why"]; runId?: string }) {
  const runs = why.story.map((step) => step.run_id);
  const [shown, more] = useSome(
    "story",
    why.story.map((step, place) => ({ ...step, place })),
    16,
  );
  return (
    <div className="story">
      <p className="summary">
        <Prose text={why.summary} runs={runs} />
      </p>
      <ol>
        {shown.map(({ at, text, run_id, place }) => (
          <li key={place}>
            <span className="muted">{at && <Time at={at} />}</span>
            <span>
              <Prose text={text} runs={runs} />{" "}
              {run_id && run_id !== runId && runs.indexOf(run_id) === place && !text.includes(run_id) && (
                <a href={runLink(run_id)}>{t("Open the run")}</a>
              )}
            </span>
          </li>
        ))}
      </ol>
      {more}
      {why.advice.length > 0 && (
        <Note tone="info">
          <strong>{t("What to do")}</strong>
          {why.advice.map((advice) => (
            <p key={advice}>
              <Prose text={advice} runs={runs} />
            </p>
          ))}
        </Note>
      )}
    </div>
  );
}
