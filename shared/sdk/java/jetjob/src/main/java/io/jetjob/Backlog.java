package io.jetjob;

import io.jetjob.Asks.Ask;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.NavigableSet;
import java.util.TreeSet;

/** Directed offers that wait for a slot, by rank and then by arrival. */
final class Backlog {
  /** What does not fit is not lost, since the owner repeats it. */
  static final int ITEMS = 10_000;

  private final Map<String, Waiting> byAttempt = new HashMap<>();
  private final NavigableSet<Waiting> inOrder =
      new TreeSet<>(
          Comparator.comparingLong((Waiting it) -> it.rank).thenComparingLong(it -> it.arrival));
  private long arrivals;

  private static final class Waiting {
    final long rank;
    final long arrival;
    final Ask ask;

    Waiting(long rank, long arrival, Ask ask) {
      this.rank = rank;
      this.arrival = arrival;
      this.ask = ask;
    }
  }

  boolean isEmpty() {
    return inOrder.isEmpty();
  }

  boolean contains(String attempt) {
    return byAttempt.containsKey(attempt);
  }

  /** For an offer that is not waiting. Without room the last in order goes, which may be this. */
  void add(Ask ask, long rank) {
    Waiting waiting = new Waiting(rank, arrivals++, ask);
    byAttempt.put(ask.attempt, waiting);
    inOrder.add(waiting);
    if (inOrder.size() > ITEMS) {
      byAttempt.remove(inOrder.pollLast().ask.attempt);
    }
  }

  Ask pop() {
    return byAttempt.remove(inOrder.pollFirst().ask.attempt).ask;
  }

  void remove(String attempt) {
    Waiting waiting = byAttempt.remove(attempt);
    if (waiting != null) {
      inOrder.remove(waiting);
    }
  }

  void clear() {
    byAttempt.clear();
    inOrder.clear();
  }
}
