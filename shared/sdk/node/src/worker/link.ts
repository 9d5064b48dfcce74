import type { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { type NatsConnection, PermissionViolationError, RequestError } from "@nats-io/transport-node";
import { now } from "../board.js";
import { causeOf, ExecutorError } from "../errors.js";
import type { Logger } from "../settings.js";
import { isName } from "../text.js";
import { FORMAT, hasFormat, isCluster, parse } from "../wire.js";

const READ_CLUSTER = "$JS.API.DIRECT.GET.KV_jetjob_meta.$KV.jetjob_meta.cluster";
const NO_CLUSTER_YET =
  "waiting for an admin: this NATS has no jetjob cluster yet (behind a leaf node, check JETJOB_NATS_DOMAIN)";
const READ_TIMEOUT_MS = 2000;
const CHECK_EVERY_MS = 200;
/** On a NATS cluster the bucket looks absent until it has a leader, and elections can take several rounds. */
const ELECTED_WITHIN_MS = 30_000;
const TRY_ELSEWHERE_EVERY_MS = 2000;
/** A refused subject may be different every time, such as an inbox. */
const MOST_WARNINGS = 32;

/** A connection that is kept to the cluster which it first found. */
export class Link {
  readonly nats: NatsConnection;
  /** The number of the current connection, if it is known to lead to the cluster. */
  verified: number | undefined;
  /** The cluster's ID, once an admin has made one. */
  readonly joined: Promise<string>;
  /** Called whenever `verified` gets a number. */
  onVerified: (() => void) | undefined;
  readonly #logger: Logger;
  readonly #domain: string | undefined;
  readonly #warned = new Set<string>();
  #cluster: string | undefined;
  #join: (cluster: string | Promise<string>) => void = () => {};
  /** Rises whenever a connection ends. */
  #connection = 1;
  #absentSince: number | undefined;
  #isLeaving = false;

  constructor(nats: NatsConnection, domain: string | undefined, logger: Logger) {
    this.#domain = domain;
    this.nats = nats;
    this.#logger = logger;
    this.joined = new Promise((resolve) => {
      this.#join = resolve;
    });
    void this.#watch();
    void this.#verify();
  }

  /** Where to send for `subject`. A leaf node passes on JetStream's own subjects only under their domain's name. */
  route(subject: string): string {
    return this.#domain && subject.startsWith("$JS.API.")
      ? `$JS.${this.#domain}${subject.slice("$JS".length)}`
      : subject;
  }

  /** The client tells of a lost connection before it dials, so this is never late for a message on the next one. */
  async #watch(): Promise<void> {
    for await (const status of this.nats.status()) {
      if (status.type === "disconnect") {
        if (this.verified) this.#warned.clear();
        if (!this.#isLeaving) this.warn("lost the connection to NATS; trying to connect again");
        this.verified = undefined;
        this.#connection++;
      } else if (status.type === "reconnect") {
        this.#isLeaving = false;
        void this.#verify();
      } else if (status.type === "staleConnection") {
        // The client flushes before it hangs up, which to a silent peer can take as long as TCP keeps trying.
        (this.nats as unknown as { protocol: { transport: { socket?: Socket } } }).protocol.transport.socket?.destroy();
      } else if (status.type === "error") {
        const lacks = status.error instanceof PermissionViolationError;
        const what = lacks ? "this NATS user lacks a permission; grant it in the server's config" : "NATS says";
        this.warn(`${what}: ${causeOf(status.error)}`);
      }
    }
    throw new Error("the NATS client has closed its connection for good");
  }

  async #verify(): Promise<void> {
    const [connection, since] = [this.#connection, now()];
    for (; connection === this.#connection; await sleep(CHECK_EVERY_MS)) {
      try {
        const identity = await this.#readIdentity();
        // The client may announce one connection twice.
        if (connection !== this.#connection || this.verified) return;
        const problem = this.#judge(identity);
        if (this.verified) return;
        if (!problem) continue;
        this.warn(
          `refusing this NATS: it ${problem}, and this executor belongs to cluster ${this.#cluster}. ` +
            "Check that the servers are one NATS cluster, or restart the executor to move it",
        );
        // Another address in the list may be the right store.
        this.#isLeaving = now() - since > TRY_ELSEWHERE_EVERY_MS;
        if (this.#isLeaving) return await this.nats.reconnect();
      } catch (error) {
        if (error instanceof ExecutorError) return this.#join(Promise.reject(error));
        if (connection !== this.#connection) return;
        this.warn(`NATS did not say which jetjob cluster it holds, still trying: ${causeOf(error)}`);
      }
    }
  }

  /** Accepts the connection, or says why it is the wrong store, or neither if that is too early to tell. */
  #judge(identity: string): string | undefined {
    if (!identity) {
      if (!this.#cluster) return this.warn(NO_CLUSTER_YET);
      this.#absentSince ??= now();
      const mayBeElecting = this.nats.info?.cluster && now() - this.#absentSince < ELECTED_WITHIN_MS;
      if (mayBeElecting) return this.warn("waiting for JetStream, which may be electing a leader");
      return "holds no jetjob cluster";
    }
    const format = parse(identity, hasFormat)?.format ?? FORMAT;
    if (format > FORMAT) {
      if (this.#cluster) return `has the newer format ${format}`;
      throw new ExecutorError(
        `the cluster has format ${format}, and this executor knows only format ${FORMAT}: upgrade the executor`,
      );
    }
    const id = parse(identity, isCluster)?.id;
    if (!id || !isName(id)) throw new Error("the key `cluster` of the bucket jetjob_meta cannot be read");
    if (this.#cluster && id !== this.#cluster) return `holds another cluster, ${id}`;
    if (this.#cluster) this.#logger.info(`connected to NATS again, and back on cluster ${id}`);
    this.#cluster = id;
    this.#absentSince = undefined;
    this.verified = this.#connection;
    this.onVerified?.();
    this.#join(id);
    return undefined;
  }

  /** Empty if the bucket or its key is absent. */
  async #readIdentity(): Promise<string> {
    try {
      const reply = await this.nats.request(this.route(READ_CLUSTER), "", { timeout: READ_TIMEOUT_MS });
      if (reply.headers?.hasError && reply.headers.code !== 404) throw new Error(reply.headers.status);
      return reply.string();
    } catch (error) {
      if (error instanceof RequestError && error.isNoResponders()) return "";
      throw error;
    }
  }

  /** Each only once for an outage. */
  warn(warning: string): undefined {
    if (this.#warned.has(warning) || this.#warned.size >= MOST_WARNINGS) return;
    this.#warned.add(warning);
    this.#logger.warn(warning);
  }
}
