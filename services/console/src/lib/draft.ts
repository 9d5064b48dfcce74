/** A record as it is being typed. It may hold anything, since the server is the judge. */
export type Draft = Record<string, unknown>;

export interface Difference {
  field: string;
  before: unknown;
  after: unknown;
}

export const isObject = (value: unknown): value is Draft =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export function read(draft: Draft, path: string): unknown {
  return path.split(".").reduce<unknown>((value, name) => (isObject(value) ? value[name] : undefined), draft);
}

/** `undefined` removes the field, and with it a parent that has no other. */
export function write(draft: Draft, path: string, value: unknown): Draft {
  const [name = "", ...rest] = path.split(".");
  const inner = rest.length ? write(isObject(draft[name]) ? draft[name] : {}, rest.join("."), value) : value;
  const result = { ...draft, [name]: inner };
  if (inner === undefined || (rest.length > 0 && isObject(inner) && Object.keys(inner).length === 0))
    delete result[name];
  return result;
}

/** `defaults` has, by its path, the value of a field that is left out. */
export function differences(before: object, after: object, defaults: Draft = {}, prefix = ""): Difference[] {
  return Object.keys({ ...before, ...after }).flatMap((name) => {
    const [old, now] = [(before as Draft)[name], (after as Draft)[name]];
    const field = prefix + name;
    if (isObject(old ?? {}) && isObject(now ?? {})) {
      const inner = differences(old ?? {}, now ?? {}, defaults, `${field}.`);
      // An empty setting is as good as none, but an empty entry within one, such as a step, is not.
      if (inner.length > 0 || !prefix || !old === !now) return inner;
    }
    if (JSON.stringify(old) === JSON.stringify(now)) return [];
    return [{ field, before: old ?? defaults[field], after: now ?? defaults[field] }];
  });
}

/**
 * The settings in which two drafts differ. A nested one counts as one, since its parts belong together. So do those
 * that are named `together`.
 */
export function changed(before: Draft, after: Draft, together: string[] = []): string[] {
  const names = Object.keys({ ...before, ...after }).filter(
    (name) => differences({ it: before[name] }, { it: after[name] }).length > 0,
  );
  return names.some((name) => together.includes(name)) ? [...new Set([...names, ...together])] : names;
}

/** Their record, with each setting that was changed here since `base`. */
export function merge<D extends Draft>(base: D, mine: D, theirs: D, together: string[] = []): D {
  const merged: Draft = { ...theirs };
  for (const name of changed(base, mine, together)) {
    if (mine[name] === undefined) delete merged[name];
    else merged[name] = mine[name];
  }
  return merged as D;
}
