// A core with a clock that the test moves, and a handlers' thread that starts only what the test lets it.

import { Board } from "../dist/board.js";
import { Core } from "../dist/core/core.js";

export const SUBJECTS = { start: "jetjob.start.billing.0", callback: "jetjob.callback.billing.0" };

export class Bench {
  now = 1000;
  sent = [];
  starts = [];
  inputs = [];
  files = new Map();
  isBlocked = false;
  #owesPong = false;

  constructor({ slots = 4, logLimit = 2 ** 24, predecessors = [], labels = new Map(), reserved = false } = {}) {
    this.board = new Board(Board.allocate(slots));
    const world = {
      config: {
        app: "billing",
        instance: "me",
        name: "worker",
        handlers: new Set(["work"]),
        jobs: [],
        slots,
        logLimit,
        labels,
        reserved,
      },
      board: this.board,
      disk: {
        save: (file, results) => this.files.set(file, results),
        forget: (file) => this.files.delete(file),
        forgetPredecessors: () => {},
      },
      now: () => this.now,
      send: (subject, kind, number, json) => {
        this.sent.push({
          subject,
          kind,
          number,
          sentAt: this.now,
          bytes: Buffer.byteLength(json),
          body: JSON.parse(json),
        });
      },
      tellHandlers: (message) => {
        if (message.kind === "start") this.starts.push(message);
        if (message.kind === "inputs") this.inputs.push(message.texts);
        if (message.kind === "ping") this.#owesPong = true;
      },
    };
    this.core = new Core(world, predecessors);
    this.core.connected();
    this.core.send();
  }

  pass(ms) {
    for (const until = this.now + ms; this.now < until; ) {
      this.now = Math.min(this.now + 25, until);
      if (this.#owesPong && !this.isBlocked) {
        this.#owesPong = false;
        this.core.fromHandlers({ kind: "pong" });
      }
      this.core.tick();
      this.core.send();
    }
  }

  all(kind) {
    return this.sent.filter((message) => message.kind === kind);
  }

  last(kind) {
    return this.all(kind).at(-1);
  }

  /** Returns the start request. */
  offer(...attempts) {
    this.core.pulled({ ...SUBJECTS, offers: attempts.map((attempt) => ({ attempt, handler: "work" })) });
    this.core.send();
    return this.last("start");
  }

  grant(request, extra = {}) {
    const granted = request.body.start.map((attempt) => {
      return { attempt, number: 1, run_id: attempt, job: "billing/job", handler: "work", shard_index: 0, ...extra };
    });
    this.core.startAnswered(request, { granted, inputs: extra.step && ["{}"] });
    this.core.send();
  }

  /** Starts a handler, and returns its slot. */
  run(attempt, extra) {
    this.grant(this.offer(attempt), extra);
    const start = this.starts.at(-1);
    if (start.grant.attempt !== attempt || !this.board.start(start, this.now)) throw new Error("it did not start");
    return start.slot;
  }

  log(slot, text) {
    this.core.fromHandlers({ kind: "log", slot, text, source: "stdout", at: 0 });
  }

  end(slot, output) {
    this.core.fromHandlers({
      kind: "ended",
      slot,
      ending: { outcome: "succeeded", message: "", shardIgnored: false, output },
    });
    this.core.send();
  }

  acknowledge(message) {
    this.core.acknowledged(message, true);
    this.core.send();
  }

  /** Stores lists until no more come, and returns them. */
  storeAll(kind) {
    this.core.send();
    const stored = new Map();
    for (let next = this.last(kind); next && !stored.has(next.number); next = this.last(kind)) {
      stored.set(next.number, next);
      this.acknowledge(next);
    }
    return [...stored.values()];
  }

  reports() {
    return this.storeAll("callback").flatMap(({ body }) => body.results);
  }
}
