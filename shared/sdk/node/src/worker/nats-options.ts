import { createPrivateKey, X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { unescape as percentDecode } from "node:querystring";
import { checkServerIdentity, type ConnectionOptions as NodeTlsOptions } from "node:tls";
import {
  type Authenticator,
  type ConnectionOptions,
  credsAuthenticator,
  nkeyAuthenticator,
  type TlsOptions,
  tokenAuthenticator,
  usernamePasswordAuthenticator,
} from "@nats-io/transport-node";
import { causeOf, ExecutorError } from "../errors.js";
import { type NatsSettings, named } from "../settings.js";

type Key = Exclude<keyof NatsSettings, "natsTlsFirst">;
type Warn = (message: string) => void;

export interface Target {
  options: ConnectionOptions;
  /** The URLs without credentials, for messages. */
  servers: string;
  /** The settings that the login comes from, if there is one. */
  login: string | undefined;
}

/** Checks the settings and their files. */
export function targetOf(settings: NatsSettings, warn: Warn): Target {
  const urls = parseUrls(settings.nats);
  const [login, second] = logins(settings, urls[0] as URL, warn);
  if (login && second) {
    throw new ExecutorError(`${login[0]} and ${second[0]} are different ways to log in to NATS: give only one`);
  }
  const tls = tlsOptions(settings, urls);
  const servers = urls.map(({ hostname, port }) => `${hostname}:${port || 4222}`);
  return {
    options: { servers, ...(login && { authenticator: login[1] }), ...(tls && { tls }) },
    servers: urls.map(({ protocol, host }) => `${protocol}//${host}`).join(),
    login: login?.[0],
  };
}

function parseUrls(list: string | undefined): URL[] {
  if (list === undefined) {
    throw new ExecutorError(`no NATS server is named: set ${named("nats")} to a URL such as nats://127.0.0.1:4222`);
  }
  const urls = list.split(",").map((value, index) => {
    const text = value.includes("://") ? value.trim() : `nats://${value.trim()}`;
    const problem = URL.canParse(text) ? problemOf(new URL(text)) : "its scheme, host or port is wrong";
    if (!problem) return new URL(text);
    // Judged by the whole list, since a comma in a password splits it over two values.
    const which = list.includes("@") ? `value ${index + 1}` : `the value ${JSON.stringify(value)}`;
    throw new ExecutorError(
      `${which} of ${named("nats")} is not a NATS URL (${problem}): write nats://HOST:PORT or tls://HOST:PORT`,
    );
  });
  if (new Set(urls.map(({ username, password }) => `${username}:${password}`)).size > 1) {
    throw new ExecutorError(
      `the URLs of ${named("nats")} hold different credentials: give them all the same, with any comma written as %2C`,
    );
  }
  return urls;
}

function problemOf(url: URL): string | undefined {
  if (url.protocol !== "nats:" && url.protocol !== "tls:") return "its scheme is not supported";
  if (!url.hostname) return "it has no host";
  if (url.port === "0") return "its port is 0";
  return url.pathname.length > 1 || url.search || url.hash ? "it goes on after the port" : undefined;
}

function logins(settings: NatsSettings, { username, password }: URL, warn: Warn): [string, Authenticator][] {
  const found: [string, Authenticator][] = [];
  if (username || password) {
    const [first, second] = [percentDecode(username), percentDecode(password)];
    const inUrl = second ? usernamePasswordAuthenticator(first, second) : tokenAuthenticator(first);
    found.push([`the credentials in ${named("nats")}`, inUrl]);
  }
  const user = both(settings, "natsUser", "natsPassword");
  if (user) found.push([`${named("natsUser")} with ${named("natsPassword")}`, usernamePasswordAuthenticator(...user)]);
  if (settings.natsToken) found.push([named("natsToken"), tokenAuthenticator(settings.natsToken)]);
  const { natsCreds, natsNkey } = settings;
  if (natsCreds) found.push([named("natsCreds"), renewable(() => readCreds(natsCreds), warn)]);
  if (natsNkey) found.push([named("natsNkey"), renewable(() => readSeed(natsNkey), warn)]);
  return found;
}

function readCreds(path: string): Authenticator {
  // The parser wants every line ended by a bare newline, which editors and secret stores often undo.
  const parse = (text: string) => tried(credsAuthenticator(Buffer.from(`${text.replaceAll("\r", "")}\n`)));
  return readAs("natsCreds", path, "user JWT and NKey seed", parse);
}

function readSeed(path: string): Authenticator {
  // The client takes an empty seed as no login at all.
  const parse = (text: string) => tried(nkeyAuthenticator(Buffer.from(/\bSU[A-Z2-7]{56}\b/.exec(text)?.[0] ?? "none")));
  return readAs("natsNkey", path, "user's NKey seed", parse);
}

function tried(authenticator: Authenticator): Authenticator {
  authenticator("trial");
  return authenticator;
}

/** Reads the file for each connection, so renewed credentials need no restart. */
function renewable(read: () => Authenticator, warn: Warn): Authenticator {
  let [last, hasWarned] = [read(), false];
  return (nonce) => {
    try {
      [last, hasWarned] = [read(), false];
    } catch (error) {
      // The file may be half written, and the client closes for good if this throws.
      if (!hasWarned) warn(`${causeOf(error)}; trying what it held before`);
      hasWarned = true;
    }
    return last(nonce);
  };
}

/** The client is given paths, and reads them at each reconnect, so renewed certificates need no restart. */
function tlsOptions(settings: NatsSettings, urls: URL[]): (TlsOptions & NodeTlsOptions) | undefined {
  const caFile = settings.natsTlsCa;
  const own = both(settings, "natsTlsCert", "natsTlsKey");
  const handshakeFirst = settings.natsTlsFirst === true;
  if (!caFile && !own && !handshakeFirst && urls.every(({ protocol }) => protocol !== "tls:")) return undefined;
  if (caFile) readAs("natsTlsCa", caFile, "certificate in PEM", (text) => new X509Certificate(text));
  if (own) {
    const certificate = readAs("natsTlsCert", own[0], "certificate in PEM", (text) => new X509Certificate(text));
    const key = readAs("natsTlsKey", own[1], "unencrypted private key in PEM", createPrivateKey);
    if (!certificate.checkPrivateKey(key)) {
      throw new ExecutorError(`${named("natsTlsKey")} is not the key of ${named("natsTlsCert")}`);
    }
  }
  const hosts = urls.map(({ hostname }) => hostname.replace(/^\[|\]$/g, ""));
  return {
    handshakeFirst,
    ...(caFile && { caFile }),
    ...(own && { certFile: own[0], keyFile: own[1] }),
    // For a server that it dials by address, the client passes no name, and Node checks for "localhost" instead.
    checkServerIdentity(name, certificate) {
      const errors = (name === "localhost" ? hosts : [name]).map((host) => checkServerIdentity(host, certificate));
      return errors.every(Boolean) ? errors[0] : undefined;
    },
  };
}

/** Two settings that are given together or not at all. */
function both(settings: NatsSettings, first: Key, second: Key): [string, string] | undefined {
  const [one, other] = [settings[first], settings[second]];
  if (one && other) return [one, other];
  if (!one && !other) return undefined;
  throw new ExecutorError(`${named(one ? first : second)} needs ${named(one ? second : first)} as well`);
}

function readAs<T>(key: Key, path: string, wanted: string, parse: (text: string) => T): T {
  let text: string | undefined;
  try {
    text = readFileSync(path, "utf8");
    return parse(text);
  } catch (error) {
    // A parser's own error might quote the file.
    const cause = text === undefined ? causeOf(error) : `it holds no ${wanted}`;
    throw new ExecutorError(`cannot use ${JSON.stringify(path)} as ${named(key)}: ${cause}`);
  }
}
