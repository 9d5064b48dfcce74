// The thread of a client that is no executor.

import { randomBytes } from "node:crypto";
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { ExecutorError } from "../errors.js";
import { type FromWorker, loggerFor, type Question } from "../messages.js";
import { answer } from "../relay.js";
import type { ClientSettings } from "../settings.js";
import { Asker } from "./asker.js";
import { dial } from "./dial.js";
import { Link } from "./link.js";

const settings = workerData as ClientSettings;
const port = parentPort as MessagePort;
const post = (message: FromWorker) => port.postMessage(message);
const logger = loggerFor(post);
const asker = new Asker(settings.app, randomBytes(10).toString("hex"));

port.on("message", async (question: Question) => answer(question, await asker.requests.request(question.ask), post));

async function join(): Promise<void> {
  const link = new Link(await dial({ ...settings, name: "a client" }, logger), settings.nats.natsDomain, logger);
  asker.attach(link);
  await link.joined;
}

join().catch((error: unknown) => {
  if (!(error instanceof ExecutorError)) throw error;
  post({ kind: "done", error: error.message });
});
