import type { Progress } from "../attempt.js";
import { KIB } from "../text.js";
import { FORMAT, SDK } from "../wire.js";
import type { World } from "./world.js";

const EVERY_MS = 2000;
const RETRY_AFTER_MS = 250;
/** So that a lease is nearly whole when a cut begins. */
const BEATS_PER_LEASE = 12;
const SHORTEST_INTERVAL_MS = 50;
/** With 20,000 held attempts, this keeps a heartbeat under 1 MiB. */
const PROGRESS_LIST_BYTES = 48 * KIB;

export interface Standing {
  state: "online" | "draining" | "stopped";
  free: number;
  nonce: number;
  holding: string[];
  replaces: string[];
  grace_ms: number | undefined;
}

/** When to send heartbeats, and the progress they carry. */
export class Beats {
  /** Those that have waited longest for a heartbeat come first. */
  readonly progress = new Map<string, Progress>();
  readonly #world: World;
  #sent = 0;
  #lastSentAt = -Infinity;
  #earlyAt = Infinity;

  constructor(world: World) {
    this.#world = world;
  }

  /** Asks for a heartbeat at once, and returns the number that it will have. */
  hurry(): number {
    this.#earlyAt = -Infinity;
    return this.#sent + 1;
  }

  refused(): void {
    this.#earlyAt = Math.min(this.#earlyAt, this.#world.now() + RETRY_AFTER_MS);
  }

  isDue(shortestLeaseMs: number): boolean {
    const interval = Math.min(Math.max(shortestLeaseMs / BEATS_PER_LEASE, SHORTEST_INTERVAL_MS), EVERY_MS);
    return this.#world.now() >= Math.min(this.#lastSentAt + interval, this.#earlyAt);
  }

  send(standing: Standing): void {
    const { app, instance, name, handlers, jobs, slots, labels, reserved } = this.#world.config;
    this.#lastSentAt = this.#world.now();
    this.#earlyAt = Infinity;
    const progress = this.#takeTurn();
    const heartbeat = {
      format: FORMAT,
      name,
      handlers: [...handlers],
      jobs: jobs.length > 0 ? jobs : undefined,
      steps: true,
      labels: labels.size > 0 ? Object.fromEntries(labels) : undefined,
      reserved: reserved || undefined,
      slots,
      ...standing,
      progress,
      sdk: SDK,
    };
    this.#world.send(`jetjob.heartbeat.${app}.${instance}`, "heartbeat", ++this.#sent, JSON.stringify(heartbeat));
  }

  /** As much progress as fits. */
  #takeTurn(): [string, Progress][] {
    const list = [];
    let bytes = 0;
    for (const entry of this.progress) {
      bytes += Buffer.byteLength(JSON.stringify(entry)) + 1;
      if (bytes > PROGRESS_LIST_BYTES) break;
      list.push(entry);
    }
    for (const [attempt, progress] of list) {
      this.progress.delete(attempt);
      this.progress.set(attempt, progress);
    }
    return list;
  }
}
