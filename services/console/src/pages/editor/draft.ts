import type { Schema } from "../../api/client";

/** A job as it is being typed. It may hold anything, since the server is the judge. */
export type Draft = Record<string, unknown>;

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
};

export const isObject = (value: unknown): value is Draft =>
  typeof value === "object" && value !== null && !Array.isArray(value);

const isSame = (a: unknown, b: unknown): boolean => differences({ it: a }, { it: b }).length === 0;

/** The job as one would write it: with no state, and no setting that has its default. */
export function draftOf(job: object): Draft {
  const { revision: _revision, state: _state, warnings: _warnings, pause, ...rest } = job as Draft;
  // A pause by hand shows as `paused`, but is no part of the definition.
  if (isObject(pause)) rest.paused = pause.also_in_definition;
  return Object.fromEntries(Object.entries(rest).filter(([name, value]) => value != null && value !== DEFAULTS[name]));
}

export function read(draft: Draft, path: string): unknown {
  return path.split(".").reduce<unknown>((value, name) => (isObject(value) ? value[name] : undefined), draft);
}

/** `undefined` removes the field, and with it a parent that has no other. */
export function write(draft: Draft, path: string, value: unknown): Draft {
  const [name = "", ...rest] = path.split(".");
  const inner = rest.length ? write(isObject(draft[name]) ? draft[name] : {}, rest.join("."), value) : value;
  const result = { ...draft, [name]: inner };
  if (inner === undefined || (isObject(inner) && Object.keys(inner).length === 0)) delete result[name];
  return result;
}

export function differences(before: object, after: object, prefix = ""): Schema["Difference"][] {
  return Object.keys({ ...before, ...after }).flatMap((name) => {
    const [old, now] = [(before as Draft)[name], (after as Draft)[name]];
    const field = prefix + name;
    if (isObject(old ?? {}) && isObject(now ?? {})) return differences(old ?? {}, now ?? {}, `${field}.`);
    if (JSON.stringify(old) === JSON.stringify(now)) return [];
    return [{ field, before: old ?? DEFAULTS[field], after: now ?? DEFAULTS[field] }];
  });
}

/** The settings in which two drafts differ. A schedule or a script counts as one, since its parts belong together. */
export function changed(before: Draft, after: Draft): string[] {
  return Object.keys({ ...before, ...after }).filter((name) => !isSame(before[name], after[name]));
}

/** Their job, with each setting that was changed here since `base`. */
export function merge(base: Draft, mine: Draft, theirs: Draft): Draft {
  return changed(base, mine).reduce((merged, name) => write(merged, name, mine[name]), theirs);
}
