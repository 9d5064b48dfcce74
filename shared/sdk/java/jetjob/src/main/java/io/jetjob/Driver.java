package io.jetjob;

import static io.jetjob.SdkLog.LOG;

import io.nats.client.Connection;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** Turns the engine from start to shutdown, on a thread that no handler can hold up. */
final class Driver implements Link.Listener {
  private static final long IDLE_TICK_MS = 100;
  private static final long INTERRUPTED_END_WITHIN_MS = Wire.STOP_WITHIN_MS + 1000;
  private static final long FLUSH_FOR_MS = 5000;
  private static final long FAREWELL_FOR_MS = 1000;

  private final long origin = System.nanoTime();
  private final Thread thread = new Thread(this::drive, "jetjob-executor");
  private final ExecutorService handlers = Executors.newCachedThreadPool(new Daemons("handler"));
  private final CompletableFuture<Void> firstTry = new CompletableFuture<>();
  private final CompletableFuture<Void> end = new CompletableFuture<>();
  private final Settings settings;
  private final Dialer dialer;
  private final DataDir dataDir;
  private final Engine engine;
  private final Requests requests;
  private final Link link;
  private boolean areJobsChecked;
  private boolean hasJoined;
  private boolean hasFinished;
  private boolean isInBackground;
  private volatile boolean isShuttingDown;
  private volatile JetJobException failure;
  private volatile String problem = "";

  Driver(Settings settings, Dialer dialer) {
    this.dialer = dialer;
    this.settings = settings;
    dataDir = new DataDir(settings.dataDir);
    requests = new Requests(settings);
    engine =
        new Engine(
            settings, dataDir, requests, handlers, this::now, () -> LockSupport.unpark(thread));
    link =
        new Link(
            settings,
            "jetjob executor " + settings.app + "/" + settings.name,
            dialer,
            requests,
            this);
  }

  void start() {
    // This thread keeps alive an application that has nothing else to do.
    thread.setDaemon(false);
    thread.start();
    link.start();
  }

  /** Returns after the first try to reach NATS. */
  void startInBackground() {
    isInBackground = true;
    start();
    CompletableFuture.anyOf(firstTry, end).join();
    if (failure != null) {
      awaitEnd();
    }
  }

  void requestShutdown() {
    isShuttingDown = true;
    LockSupport.unpark(thread);
  }

  void shutDownQuietly() {
    requestShutdown();
    end.join();
  }

  void awaitEnd() {
    end.join();
    if (failure != null) {
      throw failure;
    }
  }

  boolean hasEnded() {
    return end.isDone();
  }

  Engine engine() {
    return engine;
  }

  String problem() {
    return failure == null ? problem : failure.getMessage();
  }

  Admins admins() {
    return requests;
  }

  @Override
  public void joined(UUID cluster, Connection connection, String inbox) {
    areJobsChecked = areJobsChecked || settings.jobs.size() == 0 || checkJobs(connection);
    if (areJobsChecked) {
      Transport transport = new Transport(connection, inbox, settings, engine, dialer);
      transport.subscribe();
      serve(cluster, transport);
    }
  }

  @Override
  public void left() {
    engine.disconnected();
  }

  /** Returns whether to start. If the connection is lost meanwhile, the next one asks again. */
  private boolean checkJobs(Connection connection) {
    Admins.Question question = new Admins.Question();
    question.checkJobs = settings.jobs;
    try {
      requests.ask(question).warnings.forEach(warning -> LOG.warn("{}", warning));
    } catch (RequestException refusal) {
      if (RequestException.INVALID.equals(refusal.code())) {
        refuseJobs(refusal.getMessage());
        return false;
      }
      if (isShuttingDown || connection.getStatus() != Connection.Status.CONNECTED) {
        return false;
      }
      LOG.warn(
          "starting with jobs that no admin has checked, so ask `jetjob doctor`: {}",
          refusal.getMessage());
    }
    return true;
  }

  /** Unlike a refused login, this ends an executor in the background: only new code mends it. */
  private void refuseJobs(String why) {
    failure = new JetJobException(Text.cut(String.valueOf(why), 2000).replaceAll("\\p{Cc}", " "));
    if (isInBackground && firstTry.isDone()) {
      LOG.error("the executor stops: {}", failure.getMessage());
    }
    requestShutdown();
  }

  private synchronized void serve(UUID cluster, Sender sender) {
    if (hasFinished) {
      return;
    }
    if (!hasJoined) {
      engine.inherit(dataDir.open(settings.app, cluster, settings.instance));
      hasJoined = true;
      LOG.info("executor {} serves the app {}", settings.name, settings.app);
    }
    problem = "";
    engine.connected(sender);
    firstTry.complete(null);
  }

  @Override
  public void waiting(String why) {
    problem = why;
    firstTry.complete(null);
  }

  @Override
  public synchronized boolean refused(JetJobException cause) {
    // Once start() has returned, nobody would hear of the failure.
    if (hasJoined || isInBackground && firstTry.isDone()) {
      return false;
    }
    failure = cause;
    requestShutdown();
    return true;
  }

  private void drive() {
    try {
      turnUntil(() -> isShuttingDown, Long.MAX_VALUE);
      shutDown();
    } catch (RuntimeException | Error unexpected) {
      LOG.error("the executor cannot go on", unexpected);
      failure = new JetJobException("the executor cannot go on: " + unexpected);
      engine.interruptAll();
    } finally {
      try {
        finish();
      } finally {
        end.complete(null);
      }
    }
  }

  private void shutDown() {
    engine.stopTaking();
    if (failure == null) {
      long grace = settings.graceMs / 1000;
      LOG.info("shutting down: {} running handlers have {} s to finish", engine.running(), grace);
    }
    turnUntil(() -> engine.running() == 0, settings.graceMs);
    engine.interruptAll();
    turnUntil(() -> engine.running() == 0, INTERRUPTED_END_WITHIN_MS);
    turnUntil(engine::isFlushed, FLUSH_FOR_MS);
    engine.sayFarewell();
    turnUntil(engine::isFarewellOver, FAREWELL_FOR_MS);
  }

  private void turnUntil(BooleanSupplier isDone, long atMostMs) {
    long since = now();
    while (!isDone.getAsBoolean() && now() - since < atMostMs) {
      long pause = engine.turn() ? Engine.TICK_MS : IDLE_TICK_MS;
      LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(pause));
      // A stray interrupt would end every pause at once.
      Thread.interrupted();
    }
  }

  private void finish() {
    synchronized (this) {
      hasFinished = true;
    }
    int stillRunning = engine.running();
    engine.finish();
    link.close();
    handlers.shutdown();
    try {
      dataDir.finishWriting();
    } catch (JetJobException unsaved) {
      failure = unsaved;
      LOG.error("{} results are lost: {}", engine.unsentResults(), unsaved.getMessage());
    }
    if (failure == null && engine.unsentResults() > 0) {
      LOG.warn(
          "{} results wait in {}: the next executor there will send them",
          engine.unsentResults(),
          settings.dataDir);
    }
    if (stillRunning > 0) {
      LOG.warn("{} handlers ignore their interrupt: they will be declared lost", stillRunning);
      new Daemons("unlock").newThread(this::unlockAfterHandlers).start();
    } else {
      dataDir.unlock();
    }
    if (failure == null) {
      LOG.info("executor {} has stopped", settings.name);
    }
  }

  /** A successor that got the lock would declare these handlers dead while they still run. */
  private void unlockAfterHandlers() {
    try {
      handlers.awaitTermination(Long.MAX_VALUE, TimeUnit.DAYS);
      dataDir.unlock();
    } catch (InterruptedException keepTheLock) {
      Thread.currentThread().interrupt();
    }
  }

  private long now() {
    return (System.nanoTime() - origin) / 1_000_000;
  }
}
