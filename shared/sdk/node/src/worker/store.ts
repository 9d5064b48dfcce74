// results/APP.CLUSTER/INSTANCE/N.jsonl holds {"format":1}, then {"callback": SUBJECT, "report": RESULT} on each line.
// An instance's folder exists from its start, so that its successor knows whom it replaces. It is made only under
// the directory's lock, or a successor would take a live instance for a dead one.

import { mkdir, open, readdir, readFile, rm, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Disk, Predecessor, SavedResult } from "../core/world.js";
import { causeOf, ExecutorError } from "../errors.js";
import type { Lock } from "../lock.js";
import type { Logger } from "../settings.js";
import { isName } from "../text.js";
import { hasFormat, isSavedResult, parse } from "../wire.js";

const FILE_FORMAT = 1;
/** How soon a failed write is tried again, and a deleted directory is noticed. */
const TEND_EVERY_MS = 1000;

type Files = Map<string, { text: string; isWritten: boolean }>;

/** This instance's results on disk. Files are written and removed in the background, one at a time. */
export class Store implements Disk {
  readonly #lock: Lock;
  readonly #folder: string;
  readonly #logger: Logger;
  readonly #predecessors: string[] = [];
  /** Every file that the directory should hold. */
  readonly #files: Files = new Map();
  readonly #toRemove = new Set<string>();
  #work = Promise.resolve();
  #isQueued = false;
  /** Something has gone missing, and has not been made again yet. */
  #isDamaged = false;
  #failure: string | undefined;
  #timer: NodeJS.Timeout | undefined;

  private constructor(lock: Lock, folder: string, logger: Logger) {
    this.#lock = lock;
    this.#folder = folder;
    this.#logger = logger;
  }

  /** Also returns what earlier instances left under `scope`, newest first. */
  static async open(lock: Lock, scope: string, instance: string, logger: Logger): Promise<[Store, Predecessor[]]> {
    const root = lock.state.folder;
    const all = join(root, "results");
    const ours = join(all, scope);
    const store = new Store(lock, join(ours, instance), logger);
    try {
      store.#isDamaged = await lock.hold();
      await makeInstanceFolder(store.#folder);
      for (const other of await subfolders(all)) {
        if (other === scope || !(await readdir(join(all, other), { recursive: true })).some(isResultFile)) continue;
        logger.warn(`${join(all, other)} is set aside: its results belong to another cluster or app`);
      }
      const found = [];
      for (const earlier of (await subfolders(ours)).filter((name) => name !== instance && isName(name))) {
        const folder = join(ours, earlier);
        store.#predecessors.push(folder);
        found.push({
          instance: earlier,
          at: (await stat(folder)).mtimeMs,
          results: await read(folder, store.#files, logger),
        });
      }
      found.sort((one, other) => other.at - one.at);
      const left = found.reduce((sum, { results }) => sum + results.length, 0);
      if (left > 0) logger.info(`sending ${left} results that an earlier executor left in ${root}`);
      store.#timer = setInterval(() => store.#queue(), TEND_EVERY_MS).unref();
      return [store, found];
    } catch (error) {
      if (error instanceof ExecutorError) throw error;
      throw new ExecutorError(`cannot use the data directory ${root}: ${causeOf(error)}`);
    }
  }

  save(file: number, results: SavedResult[]): void {
    const lines = results.map(({ callback, json }) => `{"callback":${JSON.stringify(callback)},"report":${json}}\n`);
    this.#files.set(this.#path(file), { text: `{"format":${FILE_FORMAT}}\n${lines.join("")}`, isWritten: false });
    this.#queue();
  }

  /** Not synced: a result that comes back after a power cut is a repeat, which the owner ignores. */
  forget(file: number): void {
    this.#files.delete(this.#path(file));
    this.#toRemove.add(this.#path(file));
    this.#queue();
  }

  forgetPredecessors(): void {
    for (const path of this.#files.keys()) if (dirname(path) !== this.#folder) this.#files.delete(path);
    for (const folder of this.#predecessors) this.#toRemove.add(folder);
    this.#queue();
  }

  /** Fails if a result is neither in NATS nor on the disk. */
  async finish(): Promise<void> {
    clearInterval(this.#timer);
    if (this.#files.size > 0) this.#queue();
    await this.#work;
    if (this.#files.size > 0 && this.#failure) {
      throw new ExecutorError(`cannot save results in ${this.#folder}: ${this.#failure}`);
    }
  }

  #queue(): void {
    if (this.#isQueued) return;
    this.#isQueued = true;
    this.#work = this.#work.then(() => this.#catchUp());
  }

  async #catchUp(): Promise<void> {
    this.#isQueued = false;
    for (const path of [...this.#toRemove]) {
      this.#toRemove.delete(path);
      await rm(path, { recursive: true, force: true }).catch((error: unknown) => {
        this.#logger.warn(`results that are stored stay on the disk, and will be sent again: ${causeOf(error)}`);
      });
    }
    try {
      await this.#tend();
      this.#failure = undefined;
    } catch (error) {
      if (!this.#failure) this.#logger.warn(`unsent results are kept only in memory: ${causeOf(error)}`);
      this.#failure = causeOf(error);
    }
  }

  /** Makes what the disk lacks: the lock first, then the folder, then the files. */
  async #tend(): Promise<void> {
    if ((await this.#lock.hold()) || !(await exists(this.#folder))) {
      this.#isDamaged = true;
      for (const file of this.#files.values()) file.isWritten = false;
      await makeInstanceFolder(this.#folder);
    }
    for (const [path, file] of [...this.#files]) {
      if (!this.#files.has(path) || (file.isWritten && (await exists(path)))) continue;
      this.#isDamaged ||= file.isWritten;
      file.isWritten = false;
      await write(path, file.text);
      file.isWritten = true;
    }
    if (!this.#isDamaged) return;
    this.#isDamaged = false;
    const { folder } = this.#lock.state;
    this.#logger.warn(`the data directory ${folder} was deleted or replaced: made it again, with the unsent results`);
  }

  #path(file: number): string {
    return join(this.#folder, `${String(file).padStart(12, "0")}.jsonl`);
  }
}

async function makeInstanceFolder(folder: string): Promise<void> {
  await mkdir(folder, { recursive: true, mode: 0o700 });
  for (const up of ["..", "../..", "../../..", "../../../.."]) await syncFolder(join(folder, up));
}

async function write(path: string, text: string): Promise<void> {
  if (!(await exists(dirname(path)))) await makeInstanceFolder(dirname(path));
  const handle = await open(path, "w");
  try {
    await handle.writeFile(text);
    await handle.datasync();
  } finally {
    await handle.close();
  }
  await syncFolder(dirname(path));
}

async function exists(path: string): Promise<boolean> {
  return stat(path).then(Boolean, () => false);
}

/** Adds the folder's files to `files`, and returns their results. */
async function read(folder: string, files: Files, logger: Logger): Promise<SavedResult[]> {
  const results = [];
  for (const name of (await readdir(folder)).filter(isResultFile).sort()) {
    const path = join(folder, name);
    const text = await readFile(path, "utf8");
    files.set(path, { text, isWritten: true });
    const [header = "", ...lines] = text.split("\n");
    const format = parse(header, hasFormat)?.format ?? FILE_FORMAT;
    if (format > FILE_FORMAT) {
      throw new ExecutorError(`${path} was written in format ${format} by a newer executor: upgrade this one`);
    }
    for (const [index, line] of lines.entries()) {
      const saved = parse(line, isSavedResult);
      if (saved) results.push({ callback: saved.callback, json: JSON.stringify(saved.report) });
      else if (line) logger.warn(`skipped line ${index + 2} of ${path}, which was not written whole`);
    }
  }
  return results;
}

function isResultFile(name: string): boolean {
  return name.endsWith(".jsonl");
}

async function subfolders(folder: string): Promise<string[]> {
  const entries = await readdir(folder, { withFileTypes: true });
  return entries.filter((entry) => entry.isDirectory()).map(({ name }) => name);
}

async function syncFolder(folder: string): Promise<void> {
  const handle = await open(folder, "r");
  await handle.sync().finally(() => handle.close());
}
