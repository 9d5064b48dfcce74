package io.jetjob;

import static io.jetjob.SdkLog.LOG;

import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** Keeps a fault that comes in floods to one warning in half a minute. */
final class Complaints {
  private static final long REMIND_AFTER_NANOS = TimeUnit.SECONDS.toNanos(30);
  private static final int MOST_TOPICS = 64;

  private final Map<String, Tally> tallies = new HashMap<>();

  private static final class Tally {
    long count;
    long saidAt;
  }

  synchronized void warn(String topic, String message) {
    String key = tallies.size() < MOST_TOPICS || tallies.containsKey(topic) ? topic : "";
    Tally tally = tallies.computeIfAbsent(key, any -> new Tally());
    long now = System.nanoTime();
    if (tally.count++ == 0 || now - tally.saidAt >= REMIND_AFTER_NANOS) {
      tally.saidAt = now;
      LOG.warn("{}{}", message, tally.count == 1 ? "" : " (" + tally.count + " times so far)");
    }
  }

  synchronized void clear() {
    tallies.clear();
  }
}
