import type { Stop } from "./attempt.js";
import type { StopReason } from "./context.js";
import type { Start } from "./messages.js";

const REASONS: StopReason[] = ["killed", "timed_out", "interrupted", "disconnected"];
/** Messages in transit to the protocol thread, by weight, above which the sender lets it catch up. */
const TRANSIT_LIMIT = 4096;
const [TRANSIT, LOG_BEHIND] = [0, 1];

/** Milliseconds on a monotonic clock that all threads share. */
export function now(): number {
  const [seconds, nanos] = process.hrtime();
  return seconds * 1000 + Math.floor(nanos / 1e6);
}

/** What the handlers' thread and the protocol thread must agree on even while the former reads no messages. */
export class Board {
  readonly #startedAt: Float64Array;
  readonly #stopBy: Float64Array;
  /** The ticket of the grant that waits in each slot. The thread that clears it decides whether it runs. */
  readonly #tickets: Int32Array;
  readonly #stops: Int32Array;
  readonly #flow: Int32Array;
  #lastTicket = 0;

  static allocate(slots: number): SharedArrayBuffer {
    return new SharedArrayBuffer(24 * slots + 8);
  }

  constructor(memory: SharedArrayBuffer) {
    const slots = (memory.byteLength - 8) / 24;
    this.#startedAt = new Float64Array(memory, 0, slots);
    this.#stopBy = new Float64Array(memory, 8 * slots, slots);
    this.#tickets = new Int32Array(memory, 16 * slots, slots);
    this.#stops = new Int32Array(memory, 20 * slots, slots);
    this.#flow = new Int32Array(memory, 24 * slots, 2);
  }

  /** Puts a grant into a free slot, and returns its ticket. */
  offer(slot: number): number {
    this.#lastTicket = (this.#lastTicket % 0x7fffffff) + 1;
    this.#stopBy[slot] = Infinity;
    Atomics.store(this.#stops, slot, 0);
    return Atomics.store(this.#tickets, slot, this.#lastTicket);
  }

  /** Whether the handler may start. If so, it must. If not, the protocol thread hands the grant back. */
  start({ slot, ticket, startBy }: Start, at: number): boolean {
    // The message may have waited behind a handler that blocked, or the whole process may have been frozen.
    if (at > startBy) return false;
    this.#startedAt[slot] = at;
    return Atomics.compareExchange(this.#tickets, slot, ticket, 0) === ticket;
  }

  /** Whether the handler had not started. If so, it never will. */
  withdraw(slot: number): boolean {
    return Atomics.exchange(this.#tickets, slot, 0) !== 0;
  }

  startedAt(slot: number): number | undefined {
    return Atomics.load(this.#tickets, slot) === 0 ? this.#startedAt[slot] : undefined;
  }

  /** Keeps the first reason and the earliest time. Returns whether this was the first request. */
  askToStop(slot: number, reason: StopReason, by: number): boolean {
    this.#stopBy[slot] = Math.min(this.#stopBy[slot] ?? by, by);
    return Atomics.compareExchange(this.#stops, slot, 0, REASONS.indexOf(reason) + 1) === 0;
  }

  stop(slot: number): Stop | undefined {
    const reason = REASONS[Atomics.load(this.#stops, slot) - 1];
    return reason && { reason, withinMs: Math.max((this.#stopBy[slot] ?? 0) - now(), 0) };
  }

  get logIsBehind(): boolean {
    return Atomics.load(this.#flow, LOG_BEHIND) === 1;
  }

  set logIsBehind(behind: boolean) {
    Atomics.store(this.#flow, LOG_BEHIND, Number(behind));
  }

  /** Bounds the port's queue. The wait is only ever for the other thread's CPU, never for NATS. */
  sending(weight: number): void {
    const waiting = Atomics.add(this.#flow, TRANSIT, weight);
    if (waiting > TRANSIT_LIMIT) Atomics.wait(this.#flow, TRANSIT, waiting + weight, 1000);
  }

  received(weight: number): void {
    if (Atomics.sub(this.#flow, TRANSIT, weight) - weight <= TRANSIT_LIMIT / 2) Atomics.notify(this.#flow, TRANSIT);
  }
}
