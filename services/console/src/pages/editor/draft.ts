import { type Draft, isObject } from "../../lib/draft";

export const DEFAULTS: Draft = {
  route: "queue",
  overlap: "serial",
  max_waiting: 10,
  misfire: "fire_once",
  misfire_after: "1m",
  retries: 0,
  retry_backoff: "10s",
  lost_after: "1m",
  on_disconnect: "continue",
  exit_codes: "special",
  priority: 0,
  "schedule.on_holiday": "skip",
};

/** Each can take the place of the others, so they are merged as one. */
export const WORK = ["handler", "script", "steps"];

/** The job as one would write it: with no state or source, and no setting that has its default. */
export function draftOf(job: object): Draft {
  const { managed_by: _source, revision: _revision, state: _state, warnings: _warnings, pause, ...rest } = job as Draft;
  // A pause by hand shows as `paused`, but is no part of the definition.
  if (isObject(pause)) rest.paused = pause.also_in_definition;
  return Object.fromEntries(Object.entries(rest).filter(([name, value]) => value != null && value !== DEFAULTS[name]));
}
