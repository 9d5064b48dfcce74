package io.jetjob;

import static java.util.stream.Collectors.toList;

import io.jetjob.Asks.Ask;
import io.jetjob.DataDir.Predecessor;
import io.jetjob.Running.Attempt;
import io.jetjob.Wire.Grant;
import java.util.Collections;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.function.LongSupplier;

/**
 * The executor's side of the protocol, under one lock, which is never held while a handler's code
 * runs. Other threads pass in what happened. What gathers between two calls of {@link #turn}
 * travels in the same lists.
 */
final class Engine {
  /** The driver turns at least this often while anything is held. */
  static final long TICK_MS = 20;

  private static final long GRANT_FRESH_FOR_MS = 3000;

  private final Settings settings;
  private final DataDir dataDir;
  private final Admins admins;
  private final Executor threads;
  private final LongSupplier clock;
  private final Runnable wakeDriver;
  private final Running running;
  private final Heartbeats heartbeats = new Heartbeats();
  private final Queue<Attempt> ended = new ConcurrentLinkedQueue<>();
  private final Results results;
  private final Logs logs;
  private final Asks asks;
  private final Intake intake;
  private List<String> unnamedPredecessors = Collections.emptyList();
  private Sender link;
  private Pulls pulls;
  private boolean isShuttingDown;
  private long farewell;
  private long expiredAt;

  /** {@code clock} counts milliseconds and never goes back. */
  Engine(
      Settings settings,
      DataDir dataDir,
      Admins admins,
      Executor threads,
      LongSupplier clock,
      Runnable wakeDriver) {
    this.settings = settings;
    this.dataDir = dataDir;
    this.admins = admins;
    this.threads = threads;
    this.clock = clock;
    this.wakeDriver = wakeDriver;
    running = new Running(threads);
    results = new Results(settings.instance, dataDir);
    logs = new Logs(settings);
    asks = new Asks(settings, this::handBack);
    intake = new Intake(settings, asks, running, results);
  }

  synchronized void inherit(List<Predecessor> predecessors) {
    for (Predecessor predecessor : predecessors) {
      predecessor.results.forEach(result -> results.inherit(predecessor.instance, result));
    }
    unnamedPredecessors = predecessors.stream().map(it -> it.instance).collect(toList());
  }

  synchronized void connected(Sender verified) {
    link = verified;
    pulls = new Pulls(settings.app);
    heartbeats.beatNow();
    results.resendAll(clock.getAsLong());
    logs.resendAll(clock.getAsLong());
    wakeDriver.run();
  }

  synchronized void disconnected() {
    link = null;
    asks.forgetUnsent();
    notifyAll();
  }

  /** Acts on a message, unless the connection that it came on has been given up since. */
  synchronized void receive(Sender from, Runnable action) {
    if (from == link) {
      action.run();
      wakeDriver.run();
    }
  }

  /** {@code trigger} is null if what was pulled cannot be used. */
  void pulled(Wire.Trigger trigger) {
    pulls.delivered();
    if (trigger != null) {
      intake.pulled(trigger);
    }
  }

  void pullEnded(Ticket ticket, boolean expired) {
    pulls.ended(ticket.number, expired, clock.getAsLong());
  }

  void directed(Wire.Directive directive) {
    if (directive.trigger != null) {
      intake.directed(directive.trigger);
    }
    for (Wire.Cancel cancel : directive.cancel) {
      StopReason reason = cancel.timedOut ? StopReason.TIMED_OUT : StopReason.KILLED;
      intake.cancel(cancel.attempt);
      running.cancel(cancel.attempt, reason);
    }
    if (directive.drain != null && !isShuttingDown && directive.drain == intake.isTaking()) {
      intake.setTaking(!directive.drain);
      heartbeats.beatNow();
    }
  }

  void answered(Ticket ticket, Wire.StartReply reply) {
    int before = asks.size();
    reply.refused.forEach(attempt -> asks.settle(attempt, ticket.number));
    for (Grant grant : reply.granted) {
      // Starting a thread takes time, so each grant is judged by the clock of its own turn.
      long now = clock.getAsLong();
      boolean isStale = now - ticket.sentAt > GRANT_FRESH_FOR_MS;
      if (isStale || running.leaseIsLow(grant, ticket.sentAt, now)) {
        continue;
      }
      Ask ask = asks.settle(grant.attempt, ticket.number);
      if (ask != null) {
        start(new Attempt(ask, grant, logs.open(grant), ticket.sentAt, now), reply.inputsOf(grant));
      }
    }
    asks.answered(ticket, before - asks.size(), clock.getAsLong());
  }

  void acknowledged(Ticket ticket, boolean isStored) {
    if (!isStored) {
      if (ticket.kind == Ticket.Kind.HEARTBEAT) {
        heartbeats.refused(clock.getAsLong());
      }
    } else if (ticket.kind == Ticket.Kind.CALLBACK) {
      results.stored(ticket.number);
    } else if (ticket.kind == Ticket.Kind.LOG) {
      logs.stored(ticket.number);
      notifyAll();
    } else {
      running.renewLeases(ticket.sentAt, clock.getAsLong());
      if (heartbeats.stored(ticket.number)) {
        dataDir.forgetPredecessors();
      }
    }
  }

  /** Sends all that is due. Returns whether anything is held. */
  synchronized boolean turn() {
    collectEnded();
    long now = clock.getAsLong();
    if (now - expiredAt >= TICK_MS) {
      expiredAt = now;
      asks.withdrawUnanswered(now);
      running.expire(now);
      results.saveOverdue(now);
    }
    if (link != null) {
      if (!unnamedPredecessors.isEmpty() && !results.hasInherited()) {
        heartbeats.name(unnamedPredecessors);
        unnamedPredecessors = Collections.emptyList();
      }
      intake.askFromBacklog();
      int free = intake.free();
      if (heartbeats.isDue(running.shortestLease(), now)) {
        link.send(settings.subject("heartbeat"), heartbeat(free), heartbeats.next(now));
      }
      asks.send(link, free, now);
      if (!settings.reserved) {
        pulls.send(link, free, now);
      }
      results.send(link, now);
      logs.send(link, now);
    }
    return asks.size() + running.size() + results.size() > 0;
  }

  synchronized void stopTaking() {
    isShuttingDown = true;
    intake.setTaking(false);
    heartbeats.beatNow();
  }

  synchronized void interruptAll() {
    running.interruptAll();
  }

  synchronized void sayFarewell() {
    farewell = heartbeats.beatNow();
  }

  synchronized boolean isFarewellOver() {
    return link == null || heartbeats.hasStored(farewell);
  }

  /** Sends nothing more, and saves what is unsent. */
  synchronized void finish() {
    disconnected();
    collectEnded();
    results.save();
  }

  synchronized int running() {
    collectEnded();
    return running.size();
  }

  synchronized int unsentResults() {
    return results.size();
  }

  synchronized boolean isFlushed() {
    return results.size() == 0 && logs.isEmpty();
  }

  synchronized boolean isConnected() {
    return link != null;
  }

  synchronized boolean isTaking() {
    return intake.isTaking();
  }

  private byte[] heartbeat(int free) {
    Wire.Heartbeat beat = new Wire.Heartbeat();
    beat.format = Wire.FORMAT;
    beat.name = settings.name;
    beat.state = farewell > 0 ? "stopped" : intake.isTaking() ? "online" : "draining";
    beat.handlers = settings.handlers.keySet();
    beat.steps = true;
    beat.labels = settings.labels.isEmpty() ? null : settings.labels;
    beat.reserved = settings.reserved ? true : null;
    beat.jobs = settings.jobs.size() == 0 ? null : settings.jobs;
    beat.slots = settings.slots;
    beat.free = free;
    beat.nonce = asks.nonce();
    beat.holding = intake.holding();
    beat.progress = running.progress();
    beat.replaces = heartbeats.replaces();
    beat.graceMs = isShuttingDown ? settings.graceMs : null;
    beat.sdk = Wire.SDK;
    return Wire.encode(beat);
  }

  private void handBack(Ask ask) {
    Wire.Report report = Wire.Report.of(ask.attempt, ask.nonce, "handed_back");
    results.add(ask.callback, report, null, clock.getAsLong());
  }

  private void start(Attempt attempt, String inputs) {
    Grant grant = attempt.grant;
    // Only a step may be of another app's job.
    boolean isUsable =
        grant.step == null ? grant.job.startsWith(settings.app + "/") : inputs != null;
    // The job may have been given another handler since it was offered.
    JobHandler handler = settings.handlers.get(grant.handler);
    if (handler == null || !isUsable || !Text.isName(grant.jobName())) {
      handBack(attempt.ask);
      return;
    }
    attempt.context = new JobContext(grant, inputs, settings.name, new Output(attempt), admins);
    running.add(attempt);
    try {
      threads.execute(
          () -> ended(attempt, attempt.context.call(() -> handler.run(attempt.context))));
    } catch (OutOfMemoryError noThread) {
      ended(attempt, Ending.failed("cannot start a thread: " + noThread.getMessage()));
    }
  }

  /** Takes no lock, so that the thread is free for the next grant of the same list. */
  private void ended(Attempt attempt, Ending ending) {
    attempt.end(ending);
    ended.add(attempt);
    wakeDriver.run();
  }

  private void collectEnded() {
    for (Attempt attempt = ended.poll(); attempt != null; attempt = ended.poll()) {
      running.remove(attempt);
      attempt.log.noteDropped();
      results.add(attempt.ask.callback, attempt.report, attempt.log, clock.getAsLong());
    }
  }

  private synchronized void log(Attempt attempt, Wire.LogLine line) {
    try {
      while (link != null && logs.isBehind(clock.getAsLong()) && !attempt.context.isCancelled()) {
        wait(5 * TICK_MS);
      }
    } catch (InterruptedException askedToStop) {
      Thread.currentThread().interrupt();
    }
    if (attempt.report == null) {
      boolean couldSend = logs.canSend();
      attempt.log.write(line);
      if (!couldSend && logs.canSend()) {
        wakeDriver.run();
      }
    }
  }

  private final class Output implements JobContext.Output {
    private final Attempt attempt;

    Output(Attempt attempt) {
      this.attempt = attempt;
    }

    @Override
    public void log(Wire.LogLine line) {
      Engine.this.log(attempt, line);
    }

    @Override
    public void progress(Wire.Progress progress) {
      attempt.progress = progress;
    }
  }
}
