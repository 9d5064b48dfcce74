import { GRANT_FRESH_FOR_MS, LIST_ITEMS } from "../wire.js";
import type { Ticket, World } from "./world.js";

const REPEAT_EVERY_MS = 250;
/** After this, a partition that does not answer no longer holds slots. */
const GIVE_UP_AFTER_MS = 5000;
/** An answer this slow warns that grants will soon arrive stale. */
const SLOW_ANSWER_MS = GRANT_FRESH_FOR_MS / 3;
const NARROWEST_WINDOW = 16;

/** An attempt that has been asked for, with what its report needs. */
export interface Claim {
  attempt: string;
  callback: string;
  /** 0 until it has been sent. */
  nonce: number;
}

/** What gathers for one start subject. */
interface Lane {
  start: Claim[];
  handBack: string[];
  latestNonce: number;
}

interface Request {
  subject: string;
  /** May still list claims that have ended. */
  claims: Claim[];
  firstSent: number;
  repeatAt: number;
}

/** Start requests: attempts that have a slot set aside and wait for the owner's word. */
export class Asks {
  readonly open = new Map<string, Claim>();
  nonce = 0;
  readonly #world: World;
  readonly #lanes = new Map<string, Lane>();
  readonly #requests = new Map<number, Request>();
  /** How many attempts may wait for an answer. */
  #window = Infinity;
  #narrowedAt = -Infinity;

  constructor(world: World) {
    this.#world = world;
  }

  /** How many more attempts may be asked for. */
  get room(): number {
    return Math.max(this.#window - this.open.size, 0);
  }

  ask(attempt: string, start: string, callback: string): void {
    const claim = { attempt, callback, nonce: 0 };
    this.open.set(attempt, claim);
    this.#lane(start).start.push(claim);
  }

  handBack(attempt: string, start: string): void {
    this.#lane(start).handBack.push(attempt);
  }

  /** Ends the wait for an attempt if it was asked for under this nonce. So a grant counts once. */
  settle(attempt: string, nonce: number): Claim | undefined {
    return this.open.get(attempt)?.nonce === nonce ? this.withdraw(attempt) : undefined;
  }

  /** A reply has settled so many attempts. */
  answered({ number, sentAt }: Ticket, settled: number): void {
    const now = this.#world.now();
    const request = this.#requests.get(number);
    // The others did not fit in the reply.
    if (request && settled > 0) request.repeatAt = now;
    // While owners are behind, every grant would come too late, and handing those back would keep them behind.
    if (now - sentAt <= SLOW_ANSWER_MS) {
      this.#window += settled;
    } else if (sentAt > this.#narrowedAt) {
      this.#window = Math.max(Math.min(this.open.size + settled, this.#window) >> 2, NARROWEST_WINDOW);
      this.#narrowedAt = now;
    }
  }

  /** Gives an attempt up. Returns its claim if the owner may have heard of it. */
  withdraw(attempt: string): Claim | undefined {
    const claim = this.open.get(attempt);
    this.open.delete(attempt);
    return claim?.nonce ? claim : undefined;
  }

  /** Hands back what has not been sent, and returns the rest. */
  withdrawAll(): Claim[] {
    for (const lane of this.#lanes.values()) {
      for (const claim of this.#stillOpen(lane.start.splice(0))) lane.handBack.push(claim.attempt);
    }
    this.#requests.clear();
    return [...this.open.keys()].flatMap((attempt) => this.withdraw(attempt) ?? []);
  }

  withdrawUnanswered(): Claim[] {
    const claims: Claim[] = [];
    for (const [nonce, request] of this.#requests) {
      if (this.#world.now() - request.firstSent < GIVE_UP_AFTER_MS) break;
      this.#requests.delete(nonce);
      claims.push(...request.claims.flatMap(({ attempt }) => this.settle(attempt, nonce) ?? []));
    }
    return claims;
  }

  /** The owner offers these again. */
  forgetUnsent(): void {
    this.#lanes.clear();
    for (const { attempt, nonce } of this.open.values()) if (nonce === 0) this.open.delete(attempt);
  }

  send(free: number): void {
    const now = this.#world.now();
    for (const [nonce, request] of this.#requests) {
      if (request.repeatAt > now) continue;
      request.repeatAt = now + REPEAT_EVERY_MS;
      request.claims = this.#stillOpen(request.claims);
      if (request.claims.length === 0) this.#requests.delete(nonce);
      else this.#send(request.subject, nonce, free, request.claims, []);
    }
    for (const [subject, lane] of this.#lanes) {
      while (this.#isDue(lane, now)) {
        const claims = this.#stillOpen(lane.start.splice(0, LIST_ITEMS));
        const handBack = lane.handBack.splice(0, LIST_ITEMS);
        if (claims.length + handBack.length === 0) continue;
        const nonce = ++this.nonce;
        for (const claim of claims) claim.nonce = nonce;
        if (claims.length > 0) {
          this.#requests.set(nonce, { subject, claims, firstSent: now, repeatAt: now + REPEAT_EVERY_MS });
          lane.latestNonce = nonce;
        }
        this.#send(subject, nonce, free, claims, handBack);
      }
      if (!this.#requests.has(lane.latestNonce)) this.#lanes.delete(subject);
    }
  }

  /** Asks gather behind the latest request until it is answered or overdue. */
  #isDue({ start, handBack, latestNonce }: Lane, now: number): boolean {
    if (start.length === 0) return handBack.length > 0;
    const latest = this.#requests.get(latestNonce);
    return (
      !latest || now - latest.firstSent >= REPEAT_EVERY_MS || Math.max(start.length, handBack.length) >= LIST_ITEMS
    );
  }

  #stillOpen(claims: Claim[]): Claim[] {
    return claims.filter((claim) => this.open.get(claim.attempt) === claim);
  }

  #lane(subject: string): Lane {
    const lane = this.#lanes.get(subject) ?? { start: [], handBack: [], latestNonce: 0 };
    this.#lanes.set(subject, lane);
    return lane;
  }

  #send(subject: string, nonce: number, free: number, claims: Claim[], handBack: string[]): void {
    const { instance, name } = this.#world.config;
    const start = claims.map(({ attempt }) => attempt);
    const request = { executor: instance, name, nonce, free, start, hand_back: handBack };
    this.#world.send(subject, "start", nonce, JSON.stringify(request));
  }
}
