// What passes between the handlers' thread and the protocol thread. Nothing is gathered into lists here:
// whatever waited for a later turn of the event loop would be held up by a handler that blocks it.

import type { Ending, Progress } from "./attempt.js";
import type { LogSource } from "./context.js";
import type { LockState } from "./lock.js";
import type { Logger, Settings } from "./settings.js";
import type { Grant, Response } from "./wire.js";

export interface WorkerData {
  settings: Settings;
  handlers: string[];
  jobs: object[];
  lock: LockState;
  memory: SharedArrayBuffer;
}

export interface Start {
  kind: "start";
  slot: number;
  ticket: number;
  /** After this, the grant is stale. */
  startBy: number;
  grant: Grant;
}

/** Comes before the starts of a reply, so that the items of a step share one text. */
interface Inputs {
  kind: "inputs";
  texts: string[];
}

export interface Question {
  kind: "question";
  id: number;
  /** As JSON. */
  ask: string;
  /** Where a thread that blocks wants its answer: the length in 4 bytes, and then JSON. */
  mailbox?: SharedArrayBuffer;
}

export interface Answer {
  kind: "answer";
  id: number;
  response: Response;
}

export type FromCore = Start | Inputs | { kind: "stop"; slot: number } | { kind: "ping" };

export type FromWorker =
  FromCore | Answer | { kind: "say"; level: "info" | "warn"; text: string } | { kind: "done"; error?: string };

export type ToWorker =
  | { kind: "ended"; slot: number; ending: Ending }
  | { kind: "log"; slot: number; text: string; source: LogSource; at: number }
  | { kind: "progress"; slot: number; progress: Progress }
  | { kind: "pong" }
  | { kind: "shutdown"; graceMs: number };

export function loggerFor(post: (message: FromWorker) => void): Logger {
  return {
    info: (text) => post({ kind: "say", level: "info", text }),
    warn: (text) => post({ kind: "say", level: "warn", text }),
  };
}

/** About its size in KiB. */
export function weight(message: ToWorker): number {
  if (message.kind === "ended") return 1 + ((message.ending.output?.length ?? 0) >> 10);
  return 1 + (message.kind === "log" ? message.text.length >> 10 : 0);
}
