import type { World } from "./world.js";

const PING_EVERY_MS = 200;
const BLOCKED_AFTER_MS = 500;

/** Finds out whether the handlers' event loop turns. Work that is taken while it does not would only go stale. */
export class Watchdog {
  isBlocked = false;
  readonly #world: World;
  #pingedAt = -Infinity;
  #isAnswered = true;

  constructor(world: World) {
    this.#world = world;
  }

  answered(): void {
    this.#isAnswered = true;
  }

  /** Returns whether `isBlocked` has changed. */
  check(): boolean {
    const now = this.#world.now();
    const wasBlocked = this.isBlocked;
    this.isBlocked = !this.#isAnswered && now - this.#pingedAt >= BLOCKED_AFTER_MS;
    if (this.#isAnswered && now - this.#pingedAt >= PING_EVERY_MS) {
      this.#pingedAt = now;
      this.#isAnswered = false;
      this.#world.tellHandlers({ kind: "ping" });
    }
    return this.isBlocked !== wasBlocked;
  }
}
