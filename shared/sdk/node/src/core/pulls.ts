import type { World } from "./world.js";

const OUTSTANDING = 2;
const EXPIRES_MS = 2000;
/** Some servers answer nothing while the consumer does not exist, so pulls are short until one is answered. */
const PROBE_MS = 250;
/** A pull counts as lost this long after it should have expired. */
const SLACK_MS = 500;

/** Requests for triggers from the app's consumer. */
export class Pulls {
  readonly #world: World;
  /** Oldest first. */
  #outstanding: { number: number; lostAt: number }[] = [];
  #sent = 0;
  #consumerAnswers = false;
  #pausedUntil = -Infinity;

  constructor(world: World) {
    this.#world = world;
  }

  /** A delivery does not say which pull it answers, but the server takes them in order. */
  delivered(): void {
    this.#outstanding.shift();
    this.#consumerAnswers = true;
  }

  /** A pull ended with a status: it `expired`, or there is no consumer to serve it. */
  ended(number: number, expired: boolean): void {
    this.#outstanding = this.#outstanding.filter((pull) => pull.number !== number);
    this.#consumerAnswers = expired;
    if (!expired) this.#pausedUntil = this.#world.now() + PROBE_MS;
  }

  reset(): void {
    this.#outstanding = [];
    this.#consumerAnswers = false;
  }

  send(free: number): void {
    const now = this.#world.now();
    const alive = this.#outstanding.filter(({ lostAt }) => lostAt > now);
    if (alive.length < this.#outstanding.length) this.#consumerAnswers = false;
    this.#outstanding = alive;
    while (now >= this.#pausedUntil && alive.length < Math.min(free, OUTSTANDING)) {
      const expiresMs = this.#consumerAnswers ? EXPIRES_MS : PROBE_MS;
      alive.push({ number: ++this.#sent, lostAt: now + expiresMs + SLACK_MS });
      const subject = `$JS.API.CONSUMER.MSG.NEXT.JETJOB_TRIGGERS.${this.#world.config.app}`;
      this.#world.send(subject, "pull", this.#sent, `{"batch":1,"expires":${expiresMs * 1e6}}`);
    }
  }
}
