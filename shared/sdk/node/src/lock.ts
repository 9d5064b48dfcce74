// Node has no flock. What the system does take back from a process, however it ends, is a listening socket.
// So each contender puts a socket of its own into the folder and then tries the others: of two that are alive,
// the later one always finds the earlier.

import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { closeSync, openSync } from "node:fs";
import { mkdir, readdir, rename, rm } from "node:fs/promises";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { causeOf, ExecutorError } from "./errors.js";

/** Two that start together may both find the other, and step back. */
const TRIES = 4;
/** A longer path is cut without an error. */
const SOCKET_PATH_BYTES = 103;

type Release = () => Promise<void>;

/** Creates the folder and locks it, until it is released or the process ends. */
export async function lock(folder: string): Promise<Release> {
  try {
    // Results may quote private data.
    await mkdir(folder, { recursive: true, mode: 0o700 });
    const handle = openSync(folder, "r");
    try {
      const shortPath = process.platform === "linux" ? `/proc/self/fd/${handle}` : folder;
      for (let tries = 0; tries < TRIES; tries++) {
        if (tries > 0) await sleep(Math.random() * 100);
        const release = await contend(folder, shortPath);
        if (release) return release;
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

async function contend(folder: string, shortPath: string): Promise<Release | undefined> {
  const id = randomBytes(6).toString("hex");
  const own = `${id}.lock`;
  if (Buffer.byteLength(join(shortPath, own)) > SOCKET_PATH_BYTES) throw new Error("its path is too long for a socket");
  const server = createServer((visitor) => visitor.destroy()).unref();
  // Without `exclusive`, a worker of node:cluster would have its primary listen for it.
  await once(server.listen({ path: join(shortPath, id), exclusive: true }), "listening");
  // A visitor that cannot be accepted has had its answer all the same.
  server.on("error", () => {});
  const release = async () => {
    server.close();
    await rm(join(folder, own), { force: true }).catch(() => {});
  };
  let isAlone = false;
  try {
    // Only now is it named as a lock, since a socket looks dead between bind and listen.
    await rename(join(folder, id), join(folder, own));
    for (const other of await readdir(folder)) {
      if (other === own || !/^[0-9a-f]{12}\.lock$/.test(other)) continue;
      if (await isAlive(join(shortPath, other))) return undefined;
      await rm(join(folder, other), { force: true });
    }
    isAlone = true;
    return release;
  } finally {
    if (!isAlone) await release();
  }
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
