import { MIB } from "../text.js";
import type { Report } from "../wire.js";
import { Outbox } from "./outbox.js";
import type { SavedResult, World } from "./world.js";

const RESEND_AFTER_MS = 500;
const SAVE_AFTER_MS = 200;
const WAIT_FOR_LOG_MS = 1000;
const UNSENT_RESULTS = 10_000;
const UNSENT_BYTES = 64 * MIB;

interface Unsent extends SavedResult {
  executor: string;
  /** Undefined for a predecessor's. */
  attempt: string | undefined;
  bytes: number;
  since: number;
  file?: { number: number; unsent: number };
}

/** Results, from a handler's end until JetStream has stored them. */
export class Results {
  /** This instance's attempts. */
  readonly held = new Set<string>();
  /** How many of the predecessors' results are unsent. */
  inherited = 0;
  readonly #world: World;
  readonly #outbox: Outbox<Unsent>;
  readonly #unsaved = new Set<Unsent>();
  readonly #behindLog = new Map<string, Unsent>();
  #files = 0;
  #bytes = 0;

  constructor(world: World) {
    this.#world = world;
    this.#outbox = new Outbox(world, "callback", RESEND_AFTER_MS, (list) => {
      return `{"executor":${JSON.stringify(list[0]?.executor)},"results":[${list.map(({ json }) => json).join()}]}`;
    });
  }

  get size(): number {
    return this.held.size + this.inherited;
  }

  /** Whether so much is unsent that the executor must take no more work. */
  get isFull(): boolean {
    return this.size >= UNSENT_RESULTS || this.#bytes >= UNSENT_BYTES;
  }

  inherit(executor: string, { callback, json }: SavedResult): void {
    this.inherited++;
    const result = { callback, json, executor, attempt: undefined, bytes: Buffer.byteLength(json), since: 0 };
    this.#bytes += result.bytes;
    this.#outbox.push(callback, result, `${callback} ${executor}`);
  }

  push(callback: string, report: Report, isBehindLog: boolean): void {
    const { attempt } = report;
    const json = JSON.stringify(report);
    const executor = this.#world.config.instance;
    const result = { callback, json, executor, attempt, bytes: Buffer.byteLength(json), since: this.#world.now() };
    this.#bytes += result.bytes;
    this.held.add(attempt);
    this.#unsaved.add(result);
    if (isBehindLog) this.#behindLog.set(attempt, result);
    else this.#outbox.push(callback, result);
  }

  /** Lets a result go that waited for its attempt's log. */
  release(attempt: string): void {
    const result = this.#behindLog.get(attempt);
    if (!result) return;
    this.#behindLog.delete(attempt);
    this.#outbox.push(result.callback, result);
  }

  expire(): void {
    const now = this.#world.now();
    for (const [attempt, { since }] of this.#behindLog) {
      if (now - since < WAIT_FOR_LOG_MS) break;
      this.release(attempt);
    }
    const [oldest] = this.#unsaved;
    if (oldest && now - oldest.since >= SAVE_AFTER_MS) this.save();
  }

  /** Saves all that is not saved yet, in one file, so that there are at most a few files a second. */
  save(): void {
    if (this.#unsaved.size === 0) return;
    const file = { number: ++this.#files, unsent: this.#unsaved.size };
    for (const result of this.#unsaved) result.file = file;
    this.#world.disk.save(file.number, [...this.#unsaved]);
    this.#unsaved.clear();
  }

  send(): void {
    this.#outbox.send();
  }

  resendAll(): void {
    this.#outbox.resendAll();
  }

  stored(number: number): void {
    for (const result of this.#outbox.stored(number)) {
      if (result.attempt === undefined) this.inherited--;
      else this.held.delete(result.attempt);
      this.#bytes -= result.bytes;
      this.#unsaved.delete(result);
      if (result.file && --result.file.unsent === 0) this.#world.disk.forget(result.file.number);
    }
  }
}
