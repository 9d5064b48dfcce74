package io.jetjob;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;

/** Sends items in lists, one in flight for each subject, until JetStream has stored them. */
final class Outbox<T> {
  private static final int IN_FLIGHT_LISTS = 256;
  private static final int IN_FLIGHT_BYTES = 2 * 1024 * 1024;

  private final Ticket.Kind kind;
  private final long resendAfterMs;
  private final BiFunction<String, List<T>, Object> message;

  /** A subject is in here while it is in {@code ready} or has a list in flight, never both. */
  private final Map<String, Deque<Batch>> gathered = new HashMap<>();

  private final Deque<String> ready = new ArrayDeque<>();
  private final Map<Long, Batch> inFlight = new LinkedHashMap<>();
  private long inFlightBytes;
  private long bytes;
  private long lists;

  private final class Batch {
    final String subject;
    final String executor;
    final List<T> items = new ArrayList<>();
    int size;

    /** Fixed at the first send, since the message's ID stands for exactly this. */
    byte[] payload;

    long firstSent;
    long resendAt;

    Batch(String subject, String executor) {
      this.subject = subject;
      this.executor = executor;
    }
  }

  /** {@code message} gets an instance ID and a list of that instance's items. */
  Outbox(Ticket.Kind kind, long resendAfterMs, BiFunction<String, List<T>, Object> message) {
    this.kind = kind;
    this.resendAfterMs = resendAfterMs;
    this.message = message;
  }

  long bytes() {
    return bytes;
  }

  boolean canSend() {
    return !ready.isEmpty() && inFlight.size() < IN_FLIGHT_LISTS && inFlightBytes < IN_FLIGHT_BYTES;
  }

  /** How long the oldest list in flight has waited for its acknowledgement. */
  long waitedFor(long now) {
    return inFlight.isEmpty() ? 0 : now - inFlight.values().iterator().next().firstSent;
  }

  void add(String subject, String executor, T item, int size) {
    Deque<Batch> batches = gathered.get(subject);
    if (batches == null) {
      batches = new ArrayDeque<>();
      gathered.put(subject, batches);
      ready.add(subject);
    }
    Batch batch = batches.peekLast();
    if (batch == null
        || batch.items.size() >= Wire.LIST_ITEMS
        || batch.size >= Wire.LIST_BYTES
        || !batch.executor.equals(executor)) {
      batch = new Batch(subject, executor);
      batches.add(batch);
    }
    batch.items.add(item);
    batch.size += size;
    bytes += size;
  }

  void send(Sender sender, long now) {
    while (canSend()) {
      Batch batch = gathered.get(ready.remove()).remove();
      batch.payload = Wire.encode(message.apply(batch.executor, batch.items));
      batch.firstSent = now;
      batch.resendAt = now;
      inFlightBytes += batch.size;
      inFlight.put(++lists, batch);
    }
    inFlight.forEach(
        (number, batch) -> {
          if (batch.resendAt <= now) {
            batch.resendAt = now + resendAfterMs;
            sender.send(batch.subject, batch.payload, new Ticket(kind, number, now));
          }
        });
  }

  void resendAll(long now) {
    for (Batch batch : inFlight.values()) {
      batch.firstSent = now;
      batch.resendAt = now;
    }
  }

  /** Returns the items of that list, or none if it was stored before. */
  List<T> stored(long number) {
    Batch batch = inFlight.remove(number);
    if (batch == null) {
      return Collections.emptyList();
    }
    inFlightBytes -= batch.size;
    bytes -= batch.size;
    if (gathered.get(batch.subject).isEmpty()) {
      gathered.remove(batch.subject);
    } else {
      ready.add(batch.subject);
    }
    return batch.items;
  }
}
