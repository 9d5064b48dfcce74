// results/APP.CLUSTER/INSTANCE/N.jsonl holds {"format":1}, then {"callback": SUBJECT, "report": RESULT} on each line.
// An instance's folder exists from its start, so that its successor knows whom it replaces.

import { mkdir, open, readdir, readFile, rm, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { hasFormat, isSavedResult, parse } from "../core/wire.js";
import type { Disk, Predecessor, SavedResult } from "../core/world.js";
import { causeOf, ExecutorError } from "../errors.js";
import type { Logger } from "../settings.js";
import { isName } from "../text.js";

const FILE_FORMAT = 1;
const RETRY_AFTER_MS = 1000;

/** This instance's results on disk. Files are written and removed in the background, one at a time. */
export class Store implements Disk {
  readonly #folder: string;
  readonly #predecessors: string[];
  readonly #logger: Logger;
  readonly #toSave = new Map<number, SavedResult[]>();
  readonly #toRemove = new Set<string>();
  #lastTried = 0;
  #work = Promise.resolve();
  #isQueued = false;
  #failure: string | undefined;
  #retry: NodeJS.Timeout | undefined;

  private constructor(folder: string, predecessors: string[], logger: Logger) {
    this.#folder = folder;
    this.#predecessors = predecessors;
    this.#logger = logger;
  }

  /** Needs the lock on `root`. Also returns what earlier instances left under `scope`, newest first. */
  static async open(root: string, scope: string, instance: string, logger: Logger): Promise<[Store, Predecessor[]]> {
    const all = join(root, "results");
    const ours = join(all, scope);
    try {
      await mkdir(join(ours, instance), { recursive: true, mode: 0o700 });
      for (const folder of [ours, all, root, dirname(root)]) await syncFolder(folder);
      for (const other of await subfolders(all)) {
        if (other === scope || !(await readdir(join(all, other), { recursive: true })).some(isResultFile)) continue;
        logger.warn(`${join(all, other)} is set aside: its results belong to another cluster or app`);
      }
      const found = [];
      for (const earlier of (await subfolders(ours)).filter((name) => name !== instance && isName(name))) {
        const folder = join(ours, earlier);
        found.push({
          instance: earlier,
          folder,
          at: (await stat(folder)).mtimeMs,
          results: await read(folder, logger),
        });
      }
      found.sort((one, other) => other.at - one.at);
      const left = found.reduce((sum, { results }) => sum + results.length, 0);
      if (left > 0) logger.info(`sending ${left} results that an earlier executor left in ${root}`);
      const folders = found.map(({ folder }) => folder);
      return [new Store(join(ours, instance), folders, logger), found];
    } catch (error) {
      if (error instanceof ExecutorError) throw error;
      throw new ExecutorError(`cannot use the data directory ${root}: ${causeOf(error)}`);
    }
  }

  save(file: number, results: SavedResult[]): void {
    this.#toSave.set(file, results);
    this.#queue();
  }

  /** Not synced: a result that comes back after a power cut is a repeat, which the owner ignores. */
  forget(file: number): void {
    this.#toSave.delete(file);
    if (file <= this.#lastTried) this.#toRemove.add(this.#path(file));
    this.#queue();
  }

  forgetPredecessors(): void {
    for (const folder of this.#predecessors) this.#toRemove.add(folder);
    this.#queue();
  }

  /** Fails if a result is neither in NATS nor on the disk. */
  async finish(): Promise<void> {
    this.#queue();
    await this.#work;
    clearTimeout(this.#retry);
    if (this.#toSave.size > 0) throw new ExecutorError(`cannot save results in ${this.#folder}: ${this.#failure}`);
  }

  #queue(): void {
    if (this.#isQueued) return;
    this.#isQueued = true;
    this.#work = this.#work.then(() => this.#catchUp());
  }

  async #catchUp(): Promise<void> {
    this.#isQueued = false;
    clearTimeout(this.#retry);
    for (const path of [...this.#toRemove]) {
      this.#toRemove.delete(path);
      await rm(path, { recursive: true, force: true }).catch((error: unknown) => {
        this.#logger.warn(`results that are stored stay on the disk, and will be sent again: ${causeOf(error)}`);
      });
    }
    try {
      for (const [file, results] of [...this.#toSave]) if (this.#toSave.has(file)) await this.#write(file, results);
      this.#failure = undefined;
    } catch (error) {
      if (!this.#failure) this.#logger.warn(`unsent results are kept only in memory: ${causeOf(error)}`);
      this.#failure = causeOf(error);
      this.#retry = setTimeout(() => this.#queue(), RETRY_AFTER_MS);
    }
  }

  async #write(file: number, results: SavedResult[]): Promise<void> {
    this.#lastTried = Math.max(this.#lastTried, file);
    const lines = results.map(({ callback, json }) => `{"callback":${JSON.stringify(callback)},"report":${json}}\n`);
    const handle = await open(this.#path(file), "w");
    try {
      await handle.writeFile(`{"format":${FILE_FORMAT}}\n${lines.join("")}`);
      await handle.datasync();
    } finally {
      await handle.close();
    }
    await syncFolder(this.#folder);
    this.#toSave.delete(file);
  }

  #path(file: number): string {
    return join(this.#folder, `${String(file).padStart(12, "0")}.jsonl`);
  }
}

async function read(folder: string, logger: Logger): Promise<SavedResult[]> {
  const results = [];
  for (const name of (await readdir(folder)).filter(isResultFile).sort()) {
    const path = join(folder, name);
    const [header = "", ...lines] = (await readFile(path, "utf8")).split("\n");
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
