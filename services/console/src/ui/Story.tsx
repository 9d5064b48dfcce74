import type { Schema } from "../api/client";
import { runLink } from "../lib/router";
import { viewerZone } from "../text/format";
import { t } from "../text/t";
import { Time } from "./marks";
import { Note } from "./states";
import { useSome } from "./Table";

/** The server's account of a tick or a run. `runId` is the run whose page this is, if any. */
export function Story({ why, runId }: { why: Schema["Why"]; runId?: string }) {
  const steps = why.story.map((step, place) => ({
    ...step,
    place,
    isFirstOfRun: why.story.findIndex((other) => other.run_id === step.run_id) === place,
  }));
  const [shown, more] = useSome(steps, 12);
  return (
    <div className="story">
      <p className="summary">
        <Prose text={why.summary} />
      </p>
      <ol>
        {shown.map(({ at, text, run_id, place, isFirstOfRun }) => (
          <li key={place}>
            <span className="muted">{at && <Time at={at} />}</span>
            <span>
              <Prose text={text} />{" "}
              {run_id && run_id !== runId && isFirstOfRun && <a href={runLink(run_id)}>{t("Open the run")}</a>}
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
              <Prose text={advice} />
            </p>
          ))}
        </Note>
      )}
      {why.zone !== viewerZone && (
        <p className="hint">
          {t("Times within sentences are in {zone}; all others are in yours.", { zone: why.zone })}
        </p>
      )}
    </div>
  );
}

/** A sentence of the server's, in which backticks mark commands and settings. */
export function Prose({ text }: { text: string }) {
  const parts = text.split(/`([^`]+)`/).map((part, place) => ({ part, place }));
  return parts.map(({ part, place }) => (place % 2 ? <code key={place}>{part}</code> : part));
}
