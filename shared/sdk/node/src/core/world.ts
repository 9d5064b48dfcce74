import type { Board } from "../board.js";
import type { FromCore } from "../messages.js";

export interface Config {
  app: string;
  instance: string;
  name: string;
  handlers: ReadonlySet<string>;
  jobs: object[];
  slots: number;
  logLimit: number;
  labels: ReadonlyMap<string, string>;
  reserved: boolean;
}

export type Kind = "pull" | "start" | "heartbeat" | "callback" | "log";

/** Says which send an answer belongs to. */
export interface Ticket {
  kind: Kind;
  number: number;
  sentAt: number;
}

export interface SavedResult {
  callback: string;
  /** The report as JSON. */
  json: string;
}

/** A dead instance of the same data directory. */
export interface Predecessor {
  instance: string;
  results: SavedResult[];
}

export interface Disk {
  save(file: number, results: SavedResult[]): void;
  forget(file: number): void;
  forgetPredecessors(): void;
}

/** All that the core touches outside itself. */
export interface World {
  readonly config: Config;
  readonly board: Board;
  readonly disk: Disk;
  now(): number;
  /** May lose the message. Its answer comes with a ticket of this kind and number. */
  send(subject: string, kind: Kind, number: number, json: string): void;
  tellHandlers(message: FromCore): void;
}
