import { setTimeout as sleep } from "node:timers/promises";
import { headers, type Msg } from "@nats-io/transport-node";
import { now } from "../board.js";
import { Core } from "../core/core.js";
import type { Kind, Predecessor, Ticket, World } from "../core/world.js";
import { causeOf } from "../errors.js";
import type { ToWorker } from "../messages.js";
import type { Logger } from "../settings.js";
import { isAck, isDirective, isPulled, isStartReply, parse } from "../wire.js";
import type { Link } from "./link.js";

const TICK_MS = 25;
const IDLE_TICK_MS = 100;
const COMPLAIN_EVERY_MS = 30_000;
const TICKET = /^(pull|start|heartbeat|callback|log)\.(\d+)\.(\d+)\.(\d+)$/;

/** Runs the core on a link: turns what it sends into NATS messages, and NATS messages into its calls. */
export class Driver {
  readonly core: Core;
  readonly #link: Link;
  readonly #logger: Logger;
  readonly #instance: string;
  /** Ends in a dot. A ticket follows it. */
  readonly #inbox: string;
  readonly #own: string;
  readonly #triggers: string;
  readonly #complaints = new Map<string, { count: number; repeatAt: number }>();
  /** What one turn of the event loop has read. */
  #received: { message: Msg; connection: number }[] = [];
  /** The connection that the core knows of. */
  #connection: number | undefined;
  #isTurnQueued = false;

  constructor(link: Link, world: Omit<World, "now" | "send">, predecessors: Predecessor[], logger: Logger) {
    const { app, instance } = world.config;
    this.#link = link;
    this.#logger = logger;
    this.#instance = instance;
    this.#inbox = `jetjob.inbox.${app}.${instance}.`;
    this.#own = `jetjob.executor.${app}.${instance}`;
    this.#triggers = `jetjob.trigger.${app}`;
    this.core = new Core({ ...world, now, send: this.#send.bind(this) }, predecessors);
  }

  /** Resolves when the core has stopped. */
  async run(): Promise<void> {
    // Only noted here, since the client would swallow an exception and stop reading.
    const callback = (error: Error | null, message: Msg) => {
      if (error || !this.#link.verified) return;
      this.#received.push({ message, connection: this.#link.verified });
      this.#queueTurn();
    };
    for (const subject of [`${this.#inbox}>`, this.#own]) this.#link.nats.subscribe(subject, { callback });
    do {
      this.#queueTurn();
      await sleep(this.core.isIdle ? IDLE_TICK_MS : TICK_MS);
      this.core.tick();
    } while (!this.core.hasStopped);
  }

  fromHandlers(message: ToWorker): void {
    this.core.fromHandlers(message);
    this.#queueTurn();
  }

  #queueTurn(): void {
    if (this.#isTurnQueued) return;
    this.#isTurnQueued = true;
    setImmediate(() => this.#turn());
  }

  #turn(): void {
    this.#isTurnQueued = false;
    if (this.#connection !== this.#link.verified) {
      this.#connection = this.#link.verified;
      this.core.disconnected();
      if (this.#connection) this.core.connected();
    }
    for (const { message, connection } of this.#received.splice(0)) {
      if (connection === this.#connection && !this.#read(message)) {
        this.#complain("skipped a malformed message", `it came on ${message.subject}`);
      }
    }
    this.core.send();
  }

  /** Returns whether the message made sense. */
  #read(message: Msg): boolean {
    const { subject } = message;
    // A pulled message keeps the subject it was published on.
    if (subject === this.#triggers) {
      const trigger = parse(message.string(), isPulled)?.trigger;
      const isUsable = trigger !== undefined && this.core.accepts(trigger);
      this.core.pulled(isUsable ? trigger : undefined);
      return isUsable;
    }
    if (subject === this.#own) {
      const directive = parse(message.string(), isDirective);
      if (!directive || (directive.trigger ?? directive.cancel ?? directive.drain ?? null) === null) return false;
      if (directive.trigger && !this.core.accepts(directive.trigger)) return false;
      this.core.directed(directive);
      return true;
    }
    const [, kind, connection, number, sentAt] = TICKET.exec(subject.slice(this.#inbox.length)) ?? [];
    if (!kind) return false;
    if (Number(connection) !== this.#connection) return true;
    return this.#readAnswer({ kind: kind as Kind, number: Number(number), sentAt: Number(sentAt) }, message);
  }

  #readAnswer(ticket: Ticket, message: Msg): boolean {
    const status = statusOf(message);
    if (ticket.kind === "pull") {
      this.core.pullEnded(ticket.number, status === 408);
    } else if (ticket.kind === "start") {
      // The partition has no owner just now, and the request will be repeated.
      if (status) return true;
      const reply = parse(message.string(), isStartReply);
      if (!reply) return false;
      this.core.startAnswered(ticket, reply);
    } else {
      const ack = status ? { seq: 0, error: { description: "no stream answers" } } : parse(message.string(), isAck);
      if (!ack) return false;
      if (ack.error) this.#complain(`NATS did not store a ${ticket.kind}, trying again`, ack.error.description);
      this.core.acknowledged(ticket, !ack.error && (ack.seq ?? 0) > 0);
    }
    return true;
  }

  #send(subject: string, kind: Kind, number: number, json: string): void {
    const reply = `${this.#inbox}${kind}.${this.#connection}.${number}.${now()}`;
    try {
      if (kind === "pull" || kind === "start") {
        this.#link.nats.publish(this.#link.route(subject), json, { reply });
      } else {
        const id = headers();
        id.set("Nats-Msg-Id", `${this.#instance}.${kind}.${number}`);
        this.#link.nats.publish(subject, json, { reply, headers: id });
      }
    } catch (error) {
      this.#complain(`cannot send a ${kind} message`, error);
    }
  }

  /** Counts a fault that may come in floods. */
  #complain(fault: string, cause: unknown): void {
    const tally = this.#complaints.get(fault) ?? { count: 0, repeatAt: 0 };
    this.#complaints.set(fault, tally);
    tally.count++;
    if (now() < tally.repeatAt) return;
    tally.repeatAt = now() + COMPLAIN_EVERY_MS;
    this.#logger.warn(`${fault} (${tally.count} so far): ${causeOf(cause)}`);
  }
}

/** 0 if there is none. */
function statusOf(message: Msg): number {
  try {
    return message.headers?.code ?? 0;
  } catch {
    // The client parses headers only now, and throws at those that it finds invalid.
    return 0;
  }
}
