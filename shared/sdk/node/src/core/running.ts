import type { StopReason } from "../context.js";
import { GRANT_FRESH_FOR_MS, type Grant, STOP_WITHIN_MS } from "../wire.js";
import type { Claim } from "./asks.js";
import { AttemptLog } from "./logs.js";
import type { World } from "./world.js";

export interface Granted {
  claim: Claim;
  slot: number;
  log: AttemptLog;
  askedAt: number;
  startBy: number;
  timeoutMs: number;
  /** Infinite without a lease, and once it has run low: a handler that was told to stop is not told to go on. */
  leaseMs: number;
}

/** Granted attempts, which the handlers' thread runs or has yet to start: their timeouts, leases and stops. */
export class Running {
  readonly attempts = new Map<string, Granted>();
  /** As of the last `expire`. */
  shortestLeaseMs = Infinity;
  readonly #world: World;
  readonly #handBack: (claim: Claim) => void;
  readonly #slots: (Granted | undefined)[] = [];
  readonly #vacated: number[] = [];
  /** When the newest stored heartbeat was sent. */
  #renewedAt = -Infinity;

  constructor(world: World, handBack: (claim: Claim) => void) {
    this.#world = world;
    this.#handBack = handBack;
  }

  /** The last moment at which a grant may start: while it is fresh, and would not be told to stop at once. */
  startBy(grant: Grant, askedAt: number): number {
    return Math.min(askedAt + GRANT_FRESH_FOR_MS, this.#runsLowAt(askedAt, grant.lease_ms ?? Infinity) - 1);
  }

  start(claim: Claim, grant: Grant, askedAt: number): void {
    const slot = this.#vacated.pop() ?? this.#slots.length;
    const startBy = this.startBy(grant, askedAt);
    const [timeoutMs, leaseMs] = [grant.timeout_ms ?? Infinity, grant.lease_ms ?? Infinity];
    const granted = {
      claim,
      slot,
      log: new AttemptLog(this.#world.config.app, grant),
      askedAt,
      startBy,
      timeoutMs,
      leaseMs,
    };
    this.#slots[slot] = granted;
    this.attempts.set(claim.attempt, granted);
    this.#world.tellHandlers({ kind: "start", slot, ticket: this.#world.board.offer(slot), startBy, grant });
  }

  inSlot(slot: number): Granted | undefined {
    return this.#slots[slot];
  }

  vacate({ claim, slot }: Granted): void {
    this.attempts.delete(claim.attempt);
    this.#slots[slot] = undefined;
    this.#vacated.push(slot);
  }

  /** Hands the attempt back, unless its handler has started. */
  withdraw(granted: Granted): boolean {
    if (!this.#world.board.withdraw(granted.slot)) return false;
    this.vacate(granted);
    this.#handBack(granted.claim);
    return true;
  }

  stop(granted: Granted, reason: StopReason, by = this.#world.now() + STOP_WITHIN_MS): void {
    if (!this.withdraw(granted) && this.#world.board.askToStop(granted.slot, reason, by)) {
      this.#world.tellHandlers({ kind: "stop", slot: granted.slot });
    }
  }

  renewLeases(sentAt: number): void {
    // A lease that ran low before this answer, as in a pause of the process, is not renewed by it.
    this.expire();
    this.#renewedAt = Math.max(this.#renewedAt, sentAt);
  }

  expire(): void {
    const now = this.#world.now();
    this.shortestLeaseMs = Infinity;
    for (const granted of this.attempts.values()) {
      const startedAt = this.#world.board.startedAt(granted.slot);
      if (startedAt === undefined) {
        if (now > granted.startBy && this.withdraw(granted)) continue;
      } else if (now - startedAt >= granted.timeoutMs) {
        granted.timeoutMs = Infinity;
        this.stop(granted, "timed_out");
      }
      const runsLowAt = this.#runsLowAt(granted.askedAt, granted.leaseMs);
      if (now >= runsLowAt) {
        this.stop(granted, "disconnected", runsLowAt + reserve(granted.leaseMs) * 0.75);
        granted.leaseMs = Infinity;
      }
      this.shortestLeaseMs = Math.min(this.shortestLeaseMs, granted.leaseMs);
    }
  }

  #runsLowAt(askedAt: number, leaseMs: number): number {
    return Math.max(askedAt, this.#renewedAt) + leaseMs - reserve(leaseMs);
  }
}

/** The last part of a lease, which is kept for stopping. */
function reserve(leaseMs: number): number {
  return Math.min(leaseMs / 3, STOP_WITHIN_MS);
}
