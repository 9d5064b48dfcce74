import { KIB, MIB } from "../text.js";
import { LIST_ITEMS } from "../wire.js";
import type { World } from "./world.js";

const LIST_BYTES = 96 * KIB;
const IN_FLIGHT_LISTS = 256;
const IN_FLIGHT_BYTES = 2 * MIB;

interface List<T> {
  items: T[];
  bytes: number;
}

interface Lane<T> {
  key: string;
  subject: string;
  gathered: List<T>[];
}

interface Sent<T> extends List<T> {
  lane: Lane<T>;
  /** Never changes, since its message ID stands for exactly this. */
  json: string;
  firstSent: number;
  resendAt: number;
}

/** Sends items in lists until JetStream has stored them, with one list in flight for each lane. */
export class Outbox<T extends { bytes: number }> {
  /** Of all that is not stored yet. */
  bytes = 0;
  readonly #world: World;
  readonly #kind: "callback" | "log";
  readonly #resendMs: number;
  readonly #encode: (items: T[]) => string;
  /** Each is either in `#ready` or has a list in flight. */
  readonly #lanes = new Map<string, Lane<T>>();
  readonly #ready = new Set<Lane<T>>();
  readonly #inFlight = new Map<number, Sent<T>>();
  #inFlightBytes = 0;
  #lists = 0;

  constructor(world: World, kind: "callback" | "log", resendMs: number, encode: (items: T[]) => string) {
    this.#world = world;
    this.#kind = kind;
    this.#resendMs = resendMs;
    this.#encode = encode;
  }

  /** When the oldest list in flight was first sent. */
  get waitingSince(): number | undefined {
    return this.#inFlight.values().next().value?.firstSent;
  }

  push(subject: string, item: T, key = subject): void {
    let lane = this.#lanes.get(key);
    if (!lane) {
      lane = { key, subject, gathered: [] };
      this.#lanes.set(key, lane);
      this.#ready.add(lane);
    }
    let list = lane.gathered.at(-1);
    if (!list || list.items.length >= LIST_ITEMS || list.bytes >= LIST_BYTES) {
      list = { items: [], bytes: 0 };
      lane.gathered.push(list);
    }
    list.items.push(item);
    list.bytes += item.bytes;
    this.bytes += item.bytes;
  }

  send(): void {
    const now = this.#world.now();
    for (const lane of this.#ready) {
      if (this.#inFlight.size >= IN_FLIGHT_LISTS || this.#inFlightBytes >= IN_FLIGHT_BYTES) break;
      this.#ready.delete(lane);
      const { items, bytes } = lane.gathered.shift() as List<T>;
      this.#inFlightBytes += bytes;
      this.#inFlight.set(++this.#lists, {
        items,
        bytes,
        lane,
        json: this.#encode(items),
        firstSent: now,
        resendAt: now,
      });
    }
    for (const [number, sent] of this.#inFlight) {
      if (sent.resendAt > now) continue;
      sent.resendAt = now + this.#resendMs;
      this.#world.send(sent.lane.subject, this.#kind, number, sent.json);
    }
  }

  resendAll(): void {
    for (const sent of this.#inFlight.values()) sent.firstSent = sent.resendAt = this.#world.now();
  }

  /** Returns the list's items, the first time. */
  stored(number: number): T[] {
    const sent = this.#inFlight.get(number);
    if (!sent) return [];
    this.#inFlight.delete(number);
    this.#inFlightBytes -= sent.bytes;
    this.bytes -= sent.bytes;
    if (sent.lane.gathered.length > 0) this.#ready.add(sent.lane);
    else this.#lanes.delete(sent.lane.key);
    return sent.items;
  }
}
