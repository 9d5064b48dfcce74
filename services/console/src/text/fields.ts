import {
  CHANNEL_KINDS,
  DISCONNECTS,
  EXIT_CODES,
  FIELDS,
  IN_BLACKOUTS,
  LANGUAGES,
  MISFIRES,
  ON_HOLIDAYS,
  OVERLAPS,
  ROLES,
  ROUTES,
  SOURCES,
  WHENS,
} from "./codes";
import { bytes, dateTime } from "./format";
import { t, type Words, word } from "./t";

const CHOICES: Record<string, Words> = {
  exit_codes: EXIT_CODES,
  kind: CHANNEL_KINDS,
  managed_by: SOURCES,
  misfire: MISFIRES,
  on_disconnect: DISCONNECTS,
  overlap: OVERLAPS,
  roles: ROLES,
  route: ROUTES,
  "schedule.on_holiday": ON_HOLIDAYS,
  ticks: IN_BLACKOUTS,
  "script.language": LANGUAGES,
  when: WHENS,
};

const IN_STEP = /^(steps\.[^.]+)\.(.+)$/s;
const TIME_FIELD = /^(from|to|\w+_at|pause\.at|shadow\.\w+|schedule\.(at|start|end))$/;

/** The words for a path of the API's. What follows a known field, as the app in `roles.billing`, stays as it is. */
export function fieldName(path: string): string {
  const [, step, own] = IN_STEP.exec(path) ?? [];
  if (step && own) return `${fieldName(step)} · ${fieldName(own)}`;
  const [, head = "", rest] = /^([^.[]*)\.?(.*)$/s.exec(path) ?? [];
  return Object.hasOwn(FIELDS, path) || !Object.hasOwn(FIELDS, head)
    ? word(FIELDS, path)
    : `${word(FIELDS, head)} · ${rest}`;
}

export function fieldValue(path: string, value: unknown): string {
  if (typeof value === "boolean") return value ? t("Yes") : t("No");
  // A form has it as the MiB that were typed.
  if (path === "log_bytes" && value) return typeof value === "number" ? bytes(value) : `${value} MiB`;
  if (Array.isArray(value) && value.every((it) => typeof it === "string")) return value.join(", ") || t("None");
  if (typeof value !== "string") return value == null ? "" : JSON.stringify(value);
  if (path === "password" || path === "url or secret") return t("Changed");
  if (TIME_FIELD.test(path) && /^\d{4}-.*T/.test(value) && Date.parse(value)) return dateTime(value);
  return word(CHOICES[path.replace(IN_STEP, "$2").replace(/^roles\..*/, "roles")] ?? {}, value);
}
