package io.jetjob;

import java.util.ArrayDeque;
import java.util.Deque;

/** Requests for triggers from the app's consumer, on one connection. */
final class Pulls {
  private static final int OUTSTANDING = 2;
  private static final long EXPIRES_MS = 2000;

  /** Some servers are silent while there is no consumer, so pulls are short until one answers. */
  private static final long PROBE_MS = 250;

  private static final long SLACK_MS = 500;
  private static final byte[] PULL = request(EXPIRES_MS);
  private static final byte[] PROBE = request(PROBE_MS);

  private final Deque<Pull> outstanding = new ArrayDeque<>();
  private final String subject;
  private long sent;
  private boolean consumerAnswers;
  private long pausedUntil = Long.MIN_VALUE;

  private static final class Pull {
    final long number;
    final long lostAt;

    Pull(long number, long lostAt) {
      this.number = number;
      this.lostAt = lostAt;
    }
  }

  Pulls(String app) {
    subject = "$JS.API.CONSUMER.MSG.NEXT.JETJOB_TRIGGERS." + app;
  }

  /** A delivery does not say which pull it answers, but the server takes them in order. */
  void delivered() {
    outstanding.poll();
    consumerAnswers = true;
  }

  void ended(long number, boolean expired, long now) {
    outstanding.removeIf(pull -> pull.number == number);
    consumerAnswers = expired;
    if (!expired) {
      pausedUntil = now + PROBE_MS;
    }
  }

  void send(Sender sender, int free, long now) {
    if (outstanding.removeIf(pull -> pull.lostAt <= now)) {
      consumerAnswers = false;
    }
    while (pausedUntil <= now && outstanding.size() < Math.min(free, OUTSTANDING)) {
      outstanding.add(new Pull(++sent, now + (consumerAnswers ? EXPIRES_MS : PROBE_MS) + SLACK_MS));
      sender.send(subject, consumerAnswers ? PULL : PROBE, new Ticket(Ticket.Kind.PULL, sent, now));
    }
  }

  private static byte[] request(long expiresMs) {
    return Wire.encode(new Wire.Pull(1, expiresMs * 1_000_000));
  }
}
