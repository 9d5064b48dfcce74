// The protocol thread. No handler's code runs here, so nothing that a handler does delays a heartbeat.

import { randomBytes } from "node:crypto";
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { Board } from "../board.js";
import { ExecutorError } from "../errors.js";
import { Lock } from "../lock.js";
import { type FromWorker, loggerFor, type Question, type ToWorker, type WorkerData, weight } from "../messages.js";
import { answer } from "../relay.js";
import { Asker } from "./asker.js";
import { dial } from "./dial.js";
import { Driver } from "./driver.js";
import { Link } from "./link.js";
import { Store } from "./store.js";

const { settings, handlers, jobs, lock, memory } = workerData as WorkerData;
const port = parentPort as MessagePort;
const board = new Board(memory);
const post = (message: FromWorker) => port.postMessage(message);
const logger = loggerFor(post);
const instance = randomBytes(10).toString("hex");
const asker = new Asker(settings.app, instance);
let driver: Driver | undefined;

port.on("message", (message: ToWorker | Question) => {
  if (message.kind === "question") {
    void asker.requests.request(message.ask).then((response) => answer(message, response, post));
    return;
  }
  board.received(weight(message));
  // Until there is a driver, the only other message is a shutdown, and nothing is held.
  if (!driver) {
    post({ kind: "done" });
    process.exit();
  }
  if (message.kind === "shutdown") logger.info(`shutting down: handlers have ${message.graceMs / 1000} s to finish`);
  driver.fromHandlers(message);
});

async function checkJobs(): Promise<void> {
  const { error, warnings } = await asker.requests.request(JSON.stringify({ check_jobs: jobs }));
  if (error?.code === "invalid") throw new ExecutorError(error.message.replace(/\s+/g, " "));
  if (error)
    logger.warn(`starting with declared jobs that no admin has checked (${error.code}): see \`jetjob doctor\``);
  for (const warning of warnings ?? []) logger.warn(warning);
}

async function serve(): Promise<void> {
  const { app, name, slots, logLimit, labels, reserved } = settings;
  const link = new Link(await dial(settings, logger), settings.nats.natsDomain, logger);
  asker.attach(link);
  const cluster = await link.joined;
  if (jobs.length > 0) await checkJobs();
  const [disk, predecessors] = await Store.open(new Lock(lock), `${app}.${cluster}`, instance, logger);
  const config = { app, instance, name, handlers: new Set(handlers), jobs, slots, logLimit, labels, reserved };
  driver = new Driver(link, { config, board, disk, tellHandlers: post }, predecessors, logger);
  logger.info(`executor ${name} serves the app ${app} as instance ${instance}, with ${slots} slots`);
  await driver.run();
  await disk.finish();
  const unsent = driver.core.unsentResults;
  if (unsent > 0) logger.warn(`${unsent} results wait in ${lock.folder}: the next executor there will send them`);
  logger.info(`executor ${name} has stopped`);
}

serve().then(
  () => post({ kind: "done" }),
  (error: unknown) => {
    if (!(error instanceof ExecutorError)) throw error;
    post({ kind: "done", error: error.message });
  },
);
