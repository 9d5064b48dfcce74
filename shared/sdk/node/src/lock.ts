// Node has no flock. What the system does take back from a process, however it ends, is a listening socket.
// So each contender puts a socket of its own into the folder and then tries the others: of two that are alive,
// the later one always finds the earlier.

import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { closeSync, openSync } from "node:fs";
import { lstat, mkdir, readdir, rename, rm } from "node:fs/promises";
import { connect, createServer, type Server } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { causeOf, ExecutorError } from "./errors.js";

/** Two that start together may both find the other, and step back. */
const TRIES = 4;
/** A longer path is cut without an error. */
const SOCKET_PATH_BYTES = 103;

/** What another thread of this process needs to keep the lock up. */
export interface LockState {
  folder: string;
  /** The socket's name. */
  name: string;
  /** The socket's device and inode, once there is one. */
  identity?: string | undefined;
}

/** Holds until it is released or the thread that last took it ends. */
export class Lock {
  readonly state: LockState;
  #server: Server | undefined;

  constructor(state: LockState) {
    this.state = state;
  }

  /** Creates the folder and locks it. */
  static async take(folder: string): Promise<Lock> {
    const lock = new Lock({ folder, name: `${randomId()}.lock` });
    await lock.hold();
    return lock;
  }

  /** Locks the folder anew if the socket is no longer in it, and says whether it had to. */
  async hold(): Promise<boolean> {
    const { folder, name, identity } = this.state;
    if (identity && identity === (await identify(join(folder, name)).catch(() => undefined))) return false;
    try {
      // Results may quote private data.
      await mkdir(folder, { recursive: true, mode: 0o700 });
      const handle = openSync(folder, "r");
      try {
        const shortPath = process.platform === "linux" ? `/proc/self/fd/${handle}` : folder;
        for (let tries = 0; tries < TRIES; tries++) {
          if (tries > 0) await sleep(Math.random() * 100);
          if (await this.#contend(shortPath)) return true;
        }
      } finally {
        closeSync(handle);
      }
    } catch (error) {
      throw new ExecutorError(`cannot use the data directory ${folder}: ${causeOf(error)}`);
    }
    throw new ExecutorError(
      `another executor is using the data directory ${folder}: give this one another data directory or name`,
    );
  }

  async release(): Promise<void> {
    await this.#close(this.#server);
  }

  async #contend(shortPath: string): Promise<boolean> {
    const { folder, name } = this.state;
    if (Buffer.byteLength(join(shortPath, name)) > SOCKET_PATH_BYTES)
      throw new Error("its path is too long for a socket");
    const id = randomId();
    const server = createServer((visitor) => visitor.destroy()).unref();
    // Without `exclusive`, a worker of node:cluster would have its primary listen for it.
    await once(server.listen({ path: join(shortPath, id), exclusive: true }), "listening");
    // A visitor that cannot be accepted has had its answer all the same.
    server.on("error", () => {});
    try {
      const identity = await identify(join(folder, id));
      // Only now is it named as a lock, since a socket looks dead between bind and listen.
      await rename(join(folder, id), join(folder, name));
      for (const other of await readdir(folder)) {
        if (other === name || !/^[0-9a-f]{12}\.lock$/.test(other)) continue;
        if (await isAlive(join(shortPath, other))) return false;
        await rm(join(folder, other), { force: true });
      }
      this.#server?.close();
      this.#server = server;
      this.state.identity = identity;
      return true;
    } finally {
      if (this.#server !== server) await this.#close(server);
    }
  }

  async #close(server: Server | undefined): Promise<void> {
    server?.close();
    await rm(join(this.state.folder, this.state.name), { force: true }).catch(() => {});
  }
}

function randomId(): string {
  return randomBytes(6).toString("hex");
}

async function identify(path: string): Promise<string> {
  const { dev, ino } = await lstat(path, { bigint: true });
  return `${dev}:${ino}`;
}

async function isAlive(path: string): Promise<boolean> {
  const socket = connect(path);
  try {
    await once(socket, "connect");
    return true;
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    return code !== "ECONNREFUSED" && code !== "ENOENT";
  } finally {
    socket.destroy();
  }
}
