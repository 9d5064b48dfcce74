import type { Ending } from "../attempt.js";
import type { ToWorker } from "../messages.js";
import { isName } from "../text.js";
import {
  type Directive,
  type Grant,
  OUTPUT_BYTES,
  type Report,
  STOP_WITHIN_MS,
  type StartReply,
  type Trigger,
} from "../wire.js";
import { Asks, type Claim } from "./asks.js";
import { Backlog } from "./backlog.js";
import { Beats } from "./beats.js";
import { Logs } from "./logs.js";
import { Pulls } from "./pulls.js";
import { Results } from "./results.js";
import { type Granted, Running } from "./running.js";
import { Watchdog } from "./watchdog.js";
import type { Predecessor, Ticket, World } from "./world.js";

const NAMED_PREDECESSORS = 100;
const INTERRUPT_FOR_MS = STOP_WITHIN_MS + 1000;
const FLUSH_FOR_MS = 5000;
const FAREWELL_FOR_MS = 1000;

type Phase = "serving" | "finishing" | "interrupting" | "flushing" | "farewell" | "stopped";

/**
 * The executor's side of the protocol. An attempt moves from the backlog (if it was directed) through asks and
 * running to results. The driver passes in only what came over the current, verified connection, calls `tick` often,
 * and calls `send` after anything has happened. What is passed in between two sends travels in the same lists.
 */
export class Core {
  readonly #world: World;
  readonly #pulls: Pulls;
  #backlog = new Backlog();
  readonly #asks: Asks;
  readonly #running: Running;
  readonly #results: Results;
  readonly #logs: Logs;
  readonly #beats: Beats;
  readonly #watchdog: Watchdog;
  readonly #predecessors: string[];
  /** Heartbeats from this number on name the predecessors. Infinite once one of those is stored. */
  #announcedFrom: number | undefined;
  /** Heartbeats from this number on say `stopped`. */
  #farewellFrom = Infinity;
  #phase: Phase = "serving";
  #phaseEndsAt = Infinity;
  #shutdownAt = Infinity;
  /** From the start of a shutdown: how long handlers were given. */
  #graceMs: number | undefined;
  #isDrained = false;
  #isConnected = false;

  /** `predecessors` come newest first. */
  constructor(world: World, predecessors: Predecessor[]) {
    this.#world = world;
    this.#pulls = new Pulls(world);
    this.#asks = new Asks(world);
    this.#running = new Running(world, (claim) => this.#handBack(claim));
    this.#results = new Results(world);
    this.#logs = new Logs(world);
    this.#beats = new Beats(world);
    this.#watchdog = new Watchdog(world);
    this.#predecessors = predecessors.slice(0, NAMED_PREDECESSORS).map(({ instance }) => instance);
    for (const { instance, results } of predecessors) {
      for (const result of results) {
        if (this.#isOwn(result.callback, "jetjob.callback.")) this.#results.inherit(instance, result);
      }
    }
  }

  get hasStopped(): boolean {
    return this.#phase === "stopped";
  }

  /** Whether it holds no attempt, so that no deadline is near. */
  get isIdle(): boolean {
    return this.#asks.open.size + this.#running.attempts.size + this.#results.size === 0;
  }

  get unsentResults(): number {
    return this.#results.size;
  }

  connected(): void {
    this.#isConnected = true;
    this.#pulls.reset();
    this.#beats.hurry();
    this.#results.resendAll();
    this.#logs.resendAll();
  }

  disconnected(): void {
    this.#isConnected = false;
    this.#asks.forgetUnsent();
  }

  /** Whether a trigger names only this app's subjects. Any other must be skipped. */
  accepts({ start, callback }: Trigger): boolean {
    return this.#isOwn(start, "jetjob.start.") && this.#isOwn(callback, "jetjob.callback.");
  }

  /** A pull delivered a message, which may have been unusable. */
  pulled(trigger: Trigger | undefined): void {
    this.#pulls.delivered();
    if (!trigger) return;
    this.#askFromBacklog();
    for (const { attempt, handler } of trigger.offers) {
      if (this.#holds(attempt) || this.#backlog.has(attempt)) continue;
      const takes = this.#free() > 0 && this.#world.config.handlers.has(handler);
      if (takes) this.#asks.ask(attempt, trigger.start, trigger.callback);
      else this.#asks.handBack(attempt, trigger.start);
    }
  }

  pullEnded(number: number, expired: boolean): void {
    this.#pulls.ended(number, expired);
  }

  directed({ trigger, cancel, drain }: Directive): void {
    if (trigger && this.#isTaking()) {
      this.#askFromBacklog();
      const { start, callback } = trigger;
      for (const { attempt, handler, rank } of trigger.offers) {
        const takes = this.#world.config.handlers.has(handler) && !this.#holds(attempt);
        if (takes) this.#backlog.add({ attempt, rank: rank ?? 0, start, callback });
      }
    }
    for (const { attempt, timed_out } of cancel ?? []) {
      this.#backlog.delete(attempt);
      const claim = this.#asks.withdraw(attempt);
      if (claim) this.#handBack(claim);
      const granted = this.#running.attempts.get(attempt);
      if (granted) this.#running.stop(granted, timed_out ? "timed_out" : "killed");
    }
    if (typeof drain === "boolean" && drain !== this.#isDrained) {
      this.#isDrained = drain;
      if (drain) this.#stopTaking();
      this.#beats.hurry();
    }
  }

  startAnswered(ticket: Ticket, { granted, refused, inputs }: StartReply): void {
    if (inputs?.length) this.#world.tellHandlers({ kind: "inputs", texts: inputs });
    const before = this.#asks.open.size;
    for (const attempt of refused ?? []) this.#asks.settle(attempt, ticket.number);
    for (const grant of granted ?? []) {
      // A stale grant is passed over: the request's next repeat brings a fresh one or a refusal.
      if (this.#world.now() > this.#running.startBy(grant, ticket.sentAt)) continue;
      const claim = this.#asks.settle(grant.attempt, ticket.number);
      if (!claim) continue;
      if (this.#canRun(grant, inputs)) this.#running.start(claim, grant, ticket.sentAt);
      else this.#handBack(claim);
    }
    this.#asks.answered(ticket, before - this.#asks.open.size);
  }

  /** JetStream answered a heartbeat, a callback or a log. */
  acknowledged({ kind, number, sentAt }: Ticket, isStored: boolean): void {
    if (!isStored) {
      if (kind === "heartbeat") this.#beats.refused();
    } else if (kind === "callback") {
      this.#results.stored(number);
    } else if (kind === "log") {
      for (const attempt of this.#logs.stored(number)) this.#results.release(attempt);
    } else if (kind === "heartbeat") {
      this.#running.renewLeases(sentAt);
      if (number >= (this.#announcedFrom ?? Infinity)) {
        this.#announcedFrom = Infinity;
        this.#world.disk.forgetPredecessors();
      }
      if (number >= this.#farewellFrom) this.#phaseEndsAt = -Infinity;
    }
  }

  fromHandlers(message: ToWorker): void {
    if (message.kind === "pong") {
      this.#watchdog.answered();
    } else if (message.kind === "shutdown") {
      this.#shutDown(message.graceMs);
    } else {
      const granted = this.#running.inSlot(message.slot) as Granted;
      if (message.kind === "log") this.#logs.write(granted.log, message.text, message.source, message.at);
      else if (message.kind === "progress") this.#beats.progress.set(granted.claim.attempt, message.progress);
      else this.#ended(granted, message.ending);
    }
  }

  /** Does what is due by the clock. */
  tick(): void {
    if (this.#watchdog.check()) this.#beats.hurry();
    for (const claim of this.#asks.withdrawUnanswered()) this.#handBack(claim);
    this.#running.expire();
    this.#results.expire();
    this.#advanceShutdown();
  }

  send(): void {
    this.#world.board.logIsBehind = this.#isConnected && this.#logs.isBehind;
    if (!this.#isConnected || this.hasStopped) return;
    if (this.#results.inherited === 0) this.#announcedFrom ??= this.#beats.hurry();
    this.#askFromBacklog();
    const free = this.#free();
    if (this.#beats.isDue(this.#running.shortestLeaseMs)) {
      this.#beats.send({
        state: this.#phase === "farewell" ? "stopped" : this.#isTaking() ? "online" : "draining",
        free,
        nonce: this.#asks.nonce,
        holding: [...this.#asks.open.keys(), ...this.#running.attempts.keys(), ...this.#results.held],
        replaces: this.#results.inherited === 0 ? this.#predecessors : [],
        grace_ms: this.#graceMs,
      });
    }
    this.#asks.send(free);
    if (!this.#world.config.reserved) this.#pulls.send(free);
    this.#results.send();
    this.#logs.send();
  }

  #canRun({ job, handler, step }: Grant, inputs: StartReply["inputs"]): boolean {
    const { app, handlers } = this.#world.config;
    // The job may have been given another handler since it was offered.
    if (!handlers.has(handler) || !isName(job.slice(job.indexOf("/") + 1))) return false;
    // Only a step may be of another app's job.
    return step ? inputs?.[step.inputs] !== undefined : job.startsWith(`${app}/`);
  }

  #ended(granted: Granted, { outcome, message, afterMs, shardIgnored, output }: Ending): void {
    const { attempt, nonce, callback } = granted.claim;
    this.#running.vacate(granted);
    this.#beats.progress.delete(attempt);
    this.#logs.noteDropped(granted.log);
    const details = { message: message || undefined, after_ms: afterMs, shard_ignored: shardIgnored || undefined };
    const report: Report = { attempt, nonce, outcome, ...details };
    if (output !== undefined) {
      const bytes = Buffer.byteLength(output);
      if (bytes > OUTPUT_BYTES) report.output_bytes = bytes;
      else report.output = output;
    }
    this.#results.push(callback, report, granted.log.unsent > 0);
  }

  #shutDown(graceMs: number): void {
    const now = this.#world.now();
    if (this.#phase === "serving") {
      this.#phase = "finishing";
      this.#shutdownAt = now;
      this.#stopTaking();
    }
    if (this.#phase !== "finishing" || now + graceMs >= this.#phaseEndsAt) return;
    this.#phaseEndsAt = now + graceMs;
    this.#graceMs = Math.round(now - this.#shutdownAt + graceMs);
    this.#beats.hurry();
  }

  #advanceShutdown(): void {
    const now = this.#world.now();
    const leaves = (phase: Phase, isDone: boolean, next: Phase, forMs: number) => {
      if (this.#phase !== phase || !(isDone || now >= this.#phaseEndsAt)) return false;
      this.#phase = next;
      this.#phaseEndsAt = now + forMs;
      return true;
    };
    const { attempts } = this.#running;
    if (leaves("finishing", attempts.size === 0, "interrupting", INTERRUPT_FOR_MS)) {
      for (const granted of attempts.values()) this.#running.stop(granted, "interrupted");
    }
    leaves("interrupting", attempts.size === 0, "flushing", FLUSH_FOR_MS);
    if (leaves("flushing", this.#results.size === 0 && this.#logs.isEmpty, "farewell", FAREWELL_FOR_MS)) {
      this.#farewellFrom = this.#beats.hurry();
    }
    if (leaves("farewell", !this.#isConnected, "stopped", Infinity)) this.#results.save();
  }

  #isTaking(): boolean {
    return this.#phase === "serving" && !this.#isDrained;
  }

  #free(): number {
    if (!this.#isTaking() || this.#watchdog.isBlocked || this.#results.isFull) return 0;
    return Math.min(this.#asks.room, this.#world.config.slots - this.#asks.open.size - this.#running.attempts.size);
  }

  #stopTaking(): void {
    this.#backlog = new Backlog();
    for (const claim of this.#asks.withdrawAll()) this.#handBack(claim);
    for (const granted of this.#running.attempts.values()) this.#running.withdraw(granted);
  }

  #askFromBacklog(): void {
    while (this.#free() > 0) {
      const waiting = this.#backlog.pop();
      if (!waiting) return;
      this.#asks.ask(waiting.attempt, waiting.start, waiting.callback);
    }
  }

  #handBack({ attempt, nonce, callback }: Claim): void {
    this.#results.push(callback, { attempt, nonce, outcome: "handed_back" }, false);
  }

  #holds(attempt: string): boolean {
    return this.#asks.open.has(attempt) || this.#running.attempts.has(attempt) || this.#results.held.has(attempt);
  }

  /** Whether `subject` is `prefix`, this app, and one more plain token. */
  #isOwn(subject: string, prefix: string): boolean {
    const own = `${prefix}${this.#world.config.app}.`;
    return subject.startsWith(own) && isName(subject.slice(own.length));
  }
}
