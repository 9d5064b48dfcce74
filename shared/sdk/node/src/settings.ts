import { createHash } from "node:crypto";
import { homedir, hostname } from "node:os";
import { isAbsolute, join, resolve } from "node:path";
import { causeOf, ExecutorError } from "./errors.js";
import { isName, KIB, MIB } from "./text.js";

/** `console`, pino and winston all fit. */
export interface Logger {
  info(message: string): void;
  warn(message: string): void;
}

const toStderr = (message: string) => console.error("%s jetjob: %s", new Date().toISOString(), message);
export const STDERR: Logger = { info: toStderr, warn: toStderr };

export interface NatsSettings {
  /** `URL[,URL]`, such as `nats://127.0.0.1:4222`. `tls://` insists on TLS. */
  nats?: string | undefined;
  natsUser?: string | undefined;
  natsPassword?: string | undefined;
  natsToken?: string | undefined;
  /** The path of a NATS credentials file. */
  natsCreds?: string | undefined;
  /** The path of a file with a user's NKey seed. */
  natsNkey?: string | undefined;
  /** The path of the certificates (PEM) to trust in place of Node's. */
  natsTlsCa?: string | undefined;
  /** The path of a client certificate (PEM). */
  natsTlsCert?: string | undefined;
  /** The path of its private key (PEM). */
  natsTlsKey?: string | undefined;
  /** Whether to begin with the TLS handshake, for a server that has `handshake_first`. The default is false. */
  natsTlsFirst?: boolean | undefined;
  /** The JetStream domain that holds jetjob's streams, when `nats` is a leaf node outside it. */
  natsDomain?: string | undefined;
}

/** What is left out comes from its variable: `natsUser` from `JETJOB_NATS_USER`, and so on. */
export interface ClientOptions extends NatsSettings {
  app?: string | undefined;
  /** Gets the SDK's own messages. The default writes them to stderr. */
  logger?: Logger | undefined;
}

/** What is left out comes from its variable: `dataDir` from `JETJOB_DATA_DIR`, and so on. */
export interface ExecutorOptions extends ClientOptions {
  /** A label for people. The default is the host's name. */
  name?: string | undefined;
  /** Where results wait while NATS is away. One executor uses it at a time. */
  dataDir?: string | undefined;
  /** How many handlers run at once, from 1 to 10,000. The default is 64. */
  concurrency?: number | undefined;
  /** How long handlers may go on at shutdown, in milliseconds or as in `"30s"`, the default. */
  grace?: number | string | undefined;
  /** Where an attempt's log is cut, in bytes or as in `"16MiB"`, the default. */
  logLimit?: number | string | undefined;
  /** Up to 20 labels that work can ask for, as in `{ region: "east" }` or `"region=east,gpu=a100"`. */
  labels?: Record<string, string> | string | undefined;
  /** Whether it takes only work that names all of its labels. The default is false. */
  reserved?: boolean | undefined;
}

export interface ClientSettings {
  app: string;
  nats: NatsSettings;
}

export interface Settings extends ClientSettings {
  name: string;
  dataDir: string;
  slots: number;
  graceMs: number;
  logLimit: number;
  labels: Map<string, string>;
  reserved: boolean;
}

type Key = Exclude<keyof ExecutorOptions, "logger">;
type Environment = Record<string, string | undefined>;

const NATS_KEYS = [
  "nats",
  "natsUser",
  "natsPassword",
  "natsToken",
  "natsCreds",
  "natsNkey",
  "natsTlsCa",
  "natsTlsCert",
  "natsTlsKey",
  "natsTlsFirst",
  "natsDomain",
] as const;
const KEYS: string[] = [
  "app",
  "name",
  "dataDir",
  "concurrency",
  "grace",
  "logLimit",
  "labels",
  "reserved",
  "logger",
  ...NATS_KEYS,
];

const MOST_LABELS = 20;
const LABEL_WORD = /^[\p{Alphabetic}\p{N}_.:/-]{1,64}$/u;

const TIME_UNITS: [RegExp, number][] = [
  [/^(ms|msec|millis)$/, 1],
  [/^(s|secs?|seconds?)$/, 1000],
  [/^(m|mins?|minutes?)$/, 60_000],
  [/^(h|hrs?|hours?)$/, 3_600_000],
  [/^(d|days?)$/, 86_400_000],
  [/^(w|weeks?)$/, 604_800_000],
];
const SIZE_UNITS: Record<string, number> = { b: 1, kib: KIB, mib: MIB, gib: KIB * MIB };

function variable(key: Key): string {
  return `JETJOB_${key.replace(/[A-Z]/g, "_$&").toUpperCase()}`;
}

/** How messages name a setting. */
export function named(key: Key): string {
  return `${key} (${variable(key)})`;
}

/** An empty value is refused: an unset shell variable must not turn off TLS or a login unnoticed. */
function textOf(key: Key, options: ExecutorOptions, env: Environment): string | undefined {
  const value = (options[key] ?? env[variable(key)])?.toString();
  if (value === "") throw new ExecutorError(`${named(key)} is empty: give it a value or leave it out`);
  return value;
}

/** It passes over an executor's other settings, so that one object can serve both. */
export function readClientSettings(options: ClientOptions, env: Environment): ClientSettings {
  if (typeof options !== "object") throw new ExecutorError('settings are an object, such as { app: "billing" }');
  const unknown = Object.keys(options).find((key) => !KEYS.includes(key));
  if (unknown) throw new ExecutorError(`there is no setting ${JSON.stringify(unknown)}: use ${KEYS.join(", ")}`);

  // A file is opened again later, when the program may have changed its working directory.
  function natsSetting(key: Key): string | boolean | undefined {
    const value = textOf(key, options, env);
    if (value && key === "natsTlsFirst") return parseSwitch(key, value);
    if (value && key === "natsDomain" && !isName(value)) {
      throw new ExecutorError(
        `${named(key)} has ASCII letters, digits, - and _, and cannot be ${JSON.stringify(value)}`,
      );
    }
    return value && /^nats(Tls|Creds|Nkey)/.test(key) ? resolve(value) : value;
  }

  const app = textOf("app", options, env);
  if (app === undefined) throw new ExecutorError(`no app is named: set ${named("app")}`);
  if (!isName(app)) {
    const wanted = "1 to 64 ASCII letters, digits, - and _";
    throw new ExecutorError(`${named("app")} must be ${wanted}, and is ${JSON.stringify(app)}`);
  }
  return { app, nats: Object.fromEntries(NATS_KEYS.map((key) => [key, natsSetting(key)])) };
}

export function readSettings(options: ExecutorOptions, env: Environment): Settings {
  const text = (key: Key) => textOf(key, options, env);
  function amount(key: Key, parse: (text: string) => number, least: number, most: number, wanted: string) {
    const given = text(key);
    if (given === undefined) return undefined;
    const value = typeof options[key] === "number" ? options[key] : parse(given.trim());
    if (Number.isInteger(value) && value >= least && value <= most) return value;
    throw new ExecutorError(`${named(key)} must be ${wanted}, and is ${JSON.stringify(given)}`);
  }

  const { app, nats } = readClientSettings(options, env);
  const name = checkLabel(named("name"), text("name") ?? hostname());
  const labels = readLabels(options.labels ?? env[variable("labels")] ?? "");
  const reserved = parseSwitch("reserved", text("reserved") ?? "false");
  if (reserved && labels.size === 0) {
    throw new ExecutorError(`${named("reserved")} needs at least one label in ${named("labels")}`);
  }
  const most = Number.MAX_SAFE_INTEGER;
  return {
    app,
    name,
    dataDir: resolve(text("dataDir") ?? join(stateDir(env), "jetjob", "executors", app, folderName(name))),
    slots: amount("concurrency", Number, 1, 10_000, "a whole number from 1 to 10000") ?? 64,
    graceMs: amount("grace", parseDuration, 0, most, "a duration such as 500ms, 30s or 1m 30s") ?? 30_000,
    logLimit: amount("logLimit", parseSize, 0, most, "a whole number of bytes, KiB, MiB or GiB") ?? 16 * MIB,
    labels,
    reserved,
    nats,
  };
}

export function checkLabel(what: string, label: string): string {
  if (typeof label !== "string" || !label.trim()) throw new ExecutorError(`${what} must be a text that is not empty`);
  const bytes = Buffer.byteLength(label);
  if (bytes > 255) throw new ExecutorError(`${what} has at most 255 bytes, and this one has ${bytes}`);
  if (/[\p{Cc}\p{Cs}]/u.test(label)) {
    throw new ExecutorError(`${what} must not have control characters or lone surrogates: ${JSON.stringify(label)}`);
  }
  return label;
}

function readLabels(given: Record<string, string> | string): Map<string, string> {
  const wrong = (why: string) => new ExecutorError(`in ${named("labels")}, ${why}`);
  const split = (label: string): [string, string] => {
    const sign = label.indexOf("=");
    if (sign < 0) throw wrong(`a label is written as NAME=VALUE, unlike ${JSON.stringify(label)}`);
    return [label.slice(0, sign), label.slice(sign + 1)];
  };
  const isGiven = (label: string) => label.trim() !== "";
  const labels = new Map<string, string>();
  for (const pair of typeof given === "string" ? given.split(",").filter(isGiven).map(split) : Object.entries(given)) {
    // An unset variable in plain JavaScript must not become the value "undefined".
    const [name, value] = [pair[0].trim(), String(pair[1] ?? "").trim()];
    if (!LABEL_WORD.test(name) || !LABEL_WORD.test(value)) {
      const shown = JSON.stringify(`${name}=${value}`);
      throw wrong(`a name and a value each have 1 to 64 letters, digits or - _ . : /, unlike ${shown}`);
    }
    if ((labels.get(name) ?? value) !== value) throw wrong(`the label ${name} has two values`);
    labels.set(name, value);
  }
  if (labels.size > MOST_LABELS) throw wrong(`there can be at most ${MOST_LABELS} labels`);
  return labels;
}

function parseSwitch(key: Key, text: string): boolean {
  if (/^(true|1|yes|on)$/i.test(text.trim())) return true;
  if (/^(false|0|no|off)$/i.test(text.trim())) return false;
  const wanted = "true, false, 1, 0, yes, no, on or off";
  throw new ExecutorError(`${named(key)} must be ${wanted}, and is ${JSON.stringify(text)}`);
}

/** NaN if it is none. */
export function parseDuration(text: string): number {
  if (text === "0") return 0;
  let total = 0;
  const rest = text.replace(/(\d+(?:\.\d+)?)\s*([a-z]+)\s*/gi, (_, number: string, unit: string) => {
    // `M` could mean minutes or months.
    const millis = unit === "M" ? undefined : TIME_UNITS.find(([names]) => names.test(unit.toLowerCase()))?.[1];
    total += Math.round(Number(number) * (millis ?? NaN));
    return "";
  });
  return text && !rest ? total : NaN;
}

function parseSize(text: string): number {
  const [, number, unit = "b"] = /^(\d+)\s*(b|[kmg]ib)?$/.exec(text.toLowerCase()) ?? [];
  return Number(number) * (SIZE_UNITS[unit] ?? NaN);
}

function stateDir(env: Environment): string {
  if (env.XDG_STATE_HOME && isAbsolute(env.XDG_STATE_HOME)) return env.XDG_STATE_HOME;
  try {
    return join(homedir(), process.platform === "darwin" ? "Library/Application Support" : ".local/state");
  } catch (error) {
    throw new ExecutorError(`this user has no home directory (${causeOf(error)}): set ${named("dataDir")}`);
  }
}

/** A name is any text. One that is not plain gets a hash, so that it stays one folder of its own. */
function folderName(name: string): string {
  if (isName(name)) return name;
  return `${name.slice(0, 24).replace(/\W/g, "-")}.${createHash("sha256").update(name).digest("hex").slice(0, 12)}`;
}
