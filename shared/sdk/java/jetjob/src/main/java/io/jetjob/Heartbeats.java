package io.jetjob;

import static java.util.stream.Collectors.toList;

import java.util.Collections;
import java.util.List;

/** When heartbeats are due, and which dead instances they name. */
final class Heartbeats {
  private static final long EVERY_MS = 2000;
  private static final long RETRY_AFTER_MS = 250;

  /** So that a lease is nearly whole when a cut begins. */
  private static final int BEATS_PER_LEASE = 12;

  private static final long SHORTEST_INTERVAL_MS = 50;
  private static final int NAMED_PREDECESSORS = 100;

  private long sent;
  private long stored;
  private long lastSentAt;
  private long earlyAt = Long.MAX_VALUE;
  private List<String> replaces = Collections.emptyList();
  private long firstToName = Long.MAX_VALUE;

  /** Sends one at once, and returns the number that it will have. */
  long beatNow() {
    earlyAt = Long.MIN_VALUE;
    return sent + 1;
  }

  void refused(long now) {
    earlyAt = Math.min(earlyAt, now + RETRY_AFTER_MS);
  }

  boolean isDue(long shortestLease, long now) {
    long interval = Math.min(shortestLease / BEATS_PER_LEASE, EVERY_MS);
    return now >= earlyAt || now - lastSentAt >= Math.max(interval, SHORTEST_INTERVAL_MS);
  }

  Ticket next(long now) {
    lastSentAt = now;
    earlyAt = Long.MAX_VALUE;
    return new Ticket(Ticket.Kind.HEARTBEAT, ++sent, now);
  }

  /** Returns true for the first stored heartbeat that names the predecessors. */
  boolean stored(long number) {
    boolean isFirst = stored < firstToName && number >= firstToName;
    stored = Math.max(stored, number);
    return isFirst;
  }

  boolean hasStored(long number) {
    return stored >= number;
  }

  /** They come newest first. */
  void name(List<String> predecessors) {
    replaces = predecessors.stream().limit(NAMED_PREDECESSORS).collect(toList());
    firstToName = beatNow();
  }

  List<String> replaces() {
    return replaces;
  }
}
