package io.jetjob;

import static io.jetjob.Wire.STOP_WITHIN_MS;

import io.jetjob.Asks.Ask;
import io.jetjob.Logs.AttemptLog;
import io.jetjob.Wire.Grant;
import io.jetjob.Wire.Progress;
import io.jetjob.Wire.Report;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executor;

/** Handlers that have started: their timeouts, leases and progress. */
final class Running {
  private static final int PROGRESS_LIST_BYTES = 48 * 1024;
  private static final int PROGRESS_OVERHEAD = 80;

  private final Map<String, Attempt> attempts = new LinkedHashMap<>();
  private final Executor threads;

  /** When the newest stored heartbeat was sent. */
  private long renewedAt = Long.MIN_VALUE;

  private long shortestLease = Long.MAX_VALUE;

  static final class Attempt {
    final Ask ask;
    final Grant grant;
    final AttemptLog log;
    final long askedAt;
    final long startedAt;
    JobContext context;
    volatile Progress progress;

    /** Null until the handler has ended. */
    volatile Report report;

    /** A handler that was told to stop is not told to go on. */
    boolean leaseRanLow;

    Attempt(Ask ask, Grant grant, AttemptLog log, long askedAt, long now) {
      this.ask = ask;
      this.grant = grant;
      this.log = log;
      this.askedAt = askedAt;
      this.startedAt = now;
    }

    void end(Ending ending) {
      StopReason stop = context.stopReason().orElse(null);
      boolean wasStopped = stop != null && ending.outcome != Outcome.SUCCEEDED;
      String output = context.outputOf(ending);
      int outputBytes = output == null ? 0 : Text.bytes(output);
      boolean fits = outputBytes <= Wire.OUTPUT_BYTES;
      Report made =
          Report.of(ask.attempt, ask.nonce, wasStopped ? stop.outcome : ending.outcome.onWire);
      made.message = ending.message.isEmpty() ? null : ending.message;
      made.afterMs = wasStopped ? null : ending.afterMs;
      made.shardIgnored = context.ignoredShard() ? true : null;
      made.output = fits ? output : null;
      made.outputBytes = fits ? null : outputBytes;
      report = made;
    }
  }

  Running(Executor threads) {
    this.threads = threads;
  }

  int size() {
    return attempts.size();
  }

  Collection<String> attempts() {
    return attempts.keySet();
  }

  long shortestLease() {
    return shortestLease;
  }

  void add(Attempt attempt) {
    attempts.put(attempt.ask.attempt, attempt);
    if (attempt.grant.leaseMs != null) {
      shortestLease = Math.min(shortestLease, attempt.grant.leaseMs);
    }
  }

  void remove(Attempt attempt) {
    attempts.remove(attempt.ask.attempt);
  }

  /** Whether the part of the lease that is kept for stopping has begun. */
  boolean leaseIsLow(Grant grant, long askedAt, long now) {
    return grant.leaseMs != null && leaseLeft(grant, askedAt, now) <= reserve(grant);
  }

  void renewLeases(long sentAt, long now) {
    // A lease that ran low before this answer, as in a pause of the process, is not renewed by it.
    expire(now);
    renewedAt = Math.max(renewedAt, sentAt);
  }

  void cancel(String id, StopReason reason) {
    Attempt attempt = attempts.get(id);
    if (attempt != null && !attempt.context.isCancelled()) {
      stop(attempt, reason, STOP_WITHIN_MS);
    }
  }

  void interruptAll() {
    attempts.values().forEach(it -> stop(it, StopReason.INTERRUPTED, STOP_WITHIN_MS));
  }

  void expire(long now) {
    shortestLease = Long.MAX_VALUE;
    for (Attempt attempt : attempts.values()) {
      Grant grant = attempt.grant;
      if (grant.timeoutMs != null && now - attempt.startedAt >= grant.timeoutMs) {
        cancel(attempt.ask.attempt, StopReason.TIMED_OUT);
      }
      if (grant.leaseMs == null || attempt.leaseRanLow) {
        continue;
      }
      shortestLease = Math.min(shortestLease, grant.leaseMs);
      if (leaseIsLow(grant, attempt.askedAt, now)) {
        attempt.leaseRanLow = true;
        long within = leaseLeft(grant, attempt.askedAt, now) - reserve(grant) / 4;
        stop(attempt, StopReason.DISCONNECTED, within);
      }
    }
  }

  /** As much as fits in a heartbeat. Those that were in it go to the back, so all take turns. */
  List<List<Object>> progress() {
    List<List<Object>> list = new ArrayList<>();
    int bytes = 0;
    for (Attempt attempt : new ArrayList<>(attempts.values())) {
      if (attempt.progress != null) {
        bytes += PROGRESS_OVERHEAD + Text.jsonBytes(attempt.progress.message);
        if (bytes > PROGRESS_LIST_BYTES) {
          break;
        }
        list.add(Arrays.asList(attempt.ask.attempt, attempt.progress));
        attempts.put(attempt.ask.attempt, attempts.remove(attempt.ask.attempt));
      }
    }
    return list;
  }

  private void stop(Attempt attempt, StopReason reason, long withinMs) {
    attempt.context.requestStop(reason, withinMs);
    try {
      threads.execute(attempt.context::interrupt);
    } catch (OutOfMemoryError noThread) {
      // Handlers may have used up the threads, and only stopping one frees any.
      attempt.context.interrupt();
    }
  }

  private long leaseLeft(Grant grant, long askedAt, long now) {
    return grant.leaseMs - (now - Math.max(askedAt, renewedAt));
  }

  private static long reserve(Grant grant) {
    return Math.min(grant.leaseMs / 3, STOP_WITHIN_MS);
  }
}
