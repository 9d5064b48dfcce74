import { setTimeout as sleep } from "node:timers/promises";
import {
  AuthorizationError,
  type ConnectionOptions,
  connect,
  type NatsConnection,
  type ServerInfo,
  UserAuthenticationExpiredError,
} from "@nats-io/transport-node";
import { now } from "../board.js";
import { causeOf, ExecutorError } from "../errors.js";
import { type Logger, named, type Settings } from "../settings.js";
import { type Target, targetOf } from "./nats-options.js";

const RETRY_PAUSE_MS = 200;
const REMIND_EVERY_MS = 30_000;
const OLDEST_SERVER = "2.10.23";

/** Waits while NATS is unreachable, and fails for what trying again would not mend. The connection restores itself. */
export async function dial(
  { app, name, nats }: Pick<Settings, "app" | "name" | "nats">,
  logger: Logger,
): Promise<NatsConnection> {
  const target = targetOf(nats, (message) => logger.warn(message));
  const options: ConnectionOptions = {
    ...target.options,
    name: `jetjob executor ${app}/${name}`,
    inboxPrefix: `jetjob.inbox.${app}`,
    timeout: 3000,
    pingInterval: 2000,
  };
  const { version, jetstream } = await probe(options, target, logger);
  if (version.localeCompare(OLDEST_SERVER, "en", { numeric: true }) < 0) {
    const problem = `is version ${causeOf(version)}, which can lose or double writes`;
    throw new ExecutorError(`NATS at ${target.servers} ${problem}: upgrade to ${OLDEST_SERVER} or later`);
  }
  if (!jetstream && !nats.natsDomain) {
    const remedy = `start nats-server with -js, or if it is a leaf node, set ${named("natsDomain")} to the hub's domain`;
    throw new ExecutorError(`NATS at ${target.servers} has no JetStream: ${remedy}`);
  }
  const connection = await connect({
    ...options,
    waitOnFirstConnect: true,
    maxReconnectAttempts: -1,
    ignoreAuthErrorAbort: true,
    reconnectDelayHandler: () => RETRY_PAUSE_MS,
  });
  logger.info(`connected to NATS ${causeOf(version)} at ${target.servers}`);
  return connection;
}

/** A client that reconnects does not tell why a try failed, so the first contact is made by one that does not. */
async function probe(options: ConnectionOptions, target: Target, logger: Logger): Promise<ServerInfo> {
  for (let remindAt = 0; ; await sleep(RETRY_PAUSE_MS)) {
    try {
      const connection = await connect({ ...options, reconnect: false });
      const info = connection.info as ServerInfo;
      await connection.close();
      return info;
    } catch (error) {
      const refused = refusal(error, target);
      if (refused) throw new ExecutorError(refused);
      if (now() < remindAt) continue;
      remindAt = now() + REMIND_EVERY_MS;
      // A server with handshake_first waits in silence, and then hangs up.
      const isSilent = !options.tls?.handshakeFirst && !/refused|ENOTFOUND|EAI_AGAIN/i.test(causeOf(error));
      const advice = isSilent ? `; if it has handshake_first, set ${named("natsTlsFirst")}` : "";
      logger.warn(`waiting for NATS at ${target.servers}, which cannot be reached (${causeOf(error)})${advice}`);
    }
  }
}

/** Tells a server that said no from one that could not be reached. */
function refusal(error: unknown, { servers, login }: Target): string | undefined {
  if (error instanceof AuthorizationError || error instanceof UserAuthenticationExpiredError) {
    if (login) return `NATS at ${servers} refused the credentials: check ${login}`;
    const ways = `${named("natsUser")} and ${named("natsPassword")}, ${named("natsToken")}, ${named("natsCreds")}`;
    return `NATS at ${servers} asks for credentials: set ${ways} or ${named("natsNkey")}`;
  }
  const { code = "", reason } = Object(error) as { code?: string; reason?: string };
  const failed = (remedy: string) => `TLS with NATS at ${servers} failed (${causeOf(reason ?? error)}): ${remedy}`;
  if (/^ERR_SSL_.*ALERT/.test(code)) {
    return failed(`set ${named("natsTlsCert")} and ${named("natsTlsKey")} to a certificate that the server trusts`);
  }
  if (code === "ERR_SSL_WRONG_VERSION_NUMBER") {
    return failed(`set ${named("natsTlsFirst")} only for a server with handshake_first`);
  }
  if (/^ERR_(SSL|TLS)_/.test(code) || causeOf(error).includes("'tls'")) {
    return failed(`check that the server has TLS, and the host name in ${named("nats")}`);
  }
  if (/CERT|SIGNATURE|INVALID_(CA|PURPOSE)/.test(code)) {
    return failed(`set ${named("natsTlsCa")} to the authority that signed the server's certificate`);
  }
  return undefined;
}
