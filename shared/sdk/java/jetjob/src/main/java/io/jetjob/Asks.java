package io.jetjob;

import io.jetjob.Wire.StartRequest;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** Start requests: attempts that have a slot set aside and wait for the owner's word. */
final class Asks {
  private static final long REPEAT_EVERY_MS = 250;
  private static final long GIVE_UP_AFTER_MS = 5000;

  /** An answer this slow warns that grants will soon arrive stale. */
  private static final long SLOW_ANSWER_MS = 1000;

  private static final int NARROWEST_WINDOW = 16;

  private final Map<String, Ask> open = new HashMap<>();
  private final Map<String, Lane> lanes = new HashMap<>();
  private final Map<Long, Request> requests = new LinkedHashMap<>();
  private final Settings settings;
  private final Consumer<Ask> givenUp;
  private long nonce;

  /** How many attempts may wait for an answer. */
  private long window = Integer.MAX_VALUE;

  private long windowLoweredAt = Long.MIN_VALUE;

  static final class Ask {
    final String attempt;
    final String start;
    final String callback;

    /** 0 until it has been sent. */
    long nonce;

    Ask(String attempt, Wire.Trigger trigger) {
      this.attempt = attempt;
      this.start = trigger.start;
      this.callback = trigger.callback;
    }
  }

  /** What gathers for one start subject. */
  private static final class Lane {
    final List<Ask> start = new ArrayList<>();
    final List<String> handBack = new ArrayList<>();
    Request latest;
  }

  private static final class Request {
    final String subject;
    final long nonce;
    final List<Ask> asks;
    final long firstSent;
    long repeatAt;

    Request(String subject, long nonce, List<Ask> asks, long now) {
      this.subject = subject;
      this.nonce = nonce;
      this.asks = asks;
      this.firstSent = now;
    }
  }

  /** {@code givenUp} gets each withdrawn attempt that the owner may have heard of. */
  Asks(Settings settings, Consumer<Ask> givenUp) {
    this.settings = settings;
    this.givenUp = givenUp;
  }

  Collection<String> attempts() {
    return open.keySet();
  }

  int size() {
    return open.size();
  }

  int room() {
    return (int) Math.max(0, window - open.size());
  }

  long nonce() {
    return nonce;
  }

  void ask(Ask ask) {
    open.put(ask.attempt, ask);
    lane(ask.start).start.add(ask);
  }

  void handBack(String attempt, String subject) {
    lane(subject).handBack.add(attempt);
  }

  /** Ends the wait for an attempt if it is open under this nonce. So a grant counts once. */
  Ask settle(String attempt, long askedUnder) {
    Ask ask = open.get(attempt);
    return ask != null && ask.nonce == askedUnder ? open.remove(attempt) : null;
  }

  /**
   * Asks at once for what a reply left out, and for less at a time while owners are behind.
   * Otherwise every grant would come too late, and handing those back would keep them behind.
   */
  void answered(Ticket ticket, int settled, long now) {
    Request request = requests.get(ticket.number);
    if (request != null && settled > 0) {
      request.repeatAt = now;
    }
    if (now - ticket.sentAt <= SLOW_ANSWER_MS) {
      window = Math.min(window + settled, Integer.MAX_VALUE);
    } else if (ticket.sentAt > windowLoweredAt) {
      window = Math.max(Math.min(open.size() + settled, window) / 4, NARROWEST_WINDOW);
      windowLoweredAt = now;
    }
  }

  void withdraw(String attempt) {
    Ask ask = open.remove(attempt);
    if (ask != null && ask.nonce > 0) {
      givenUp.accept(ask);
    }
  }

  void withdrawAll() {
    for (Ask ask : new ArrayList<>(open.values())) {
      if (ask.nonce == 0) {
        handBack(ask.attempt, ask.start);
      }
      withdraw(ask.attempt);
    }
  }

  void withdrawUnanswered(long now) {
    Iterator<Request> oldestFirst = requests.values().iterator();
    while (oldestFirst.hasNext()) {
      Request request = oldestFirst.next();
      if (now - request.firstSent < GIVE_UP_AFTER_MS) {
        return;
      }
      oldestFirst.remove();
      request.asks.stream().filter(this::isOpen).forEach(ask -> withdraw(ask.attempt));
    }
  }

  /** The owner offers these again. */
  void forgetUnsent() {
    lanes.clear();
    open.values().removeIf(ask -> ask.nonce == 0);
  }

  void send(Sender sender, int free, long now) {
    for (Iterator<Request> each = requests.values().iterator(); each.hasNext(); ) {
      Request request = each.next();
      if (request.repeatAt <= now) {
        publish(sender, request, Collections.emptyList(), free, now);
      }
      if (request.asks.isEmpty()) {
        each.remove();
      }
    }
    for (Iterator<Map.Entry<String, Lane>> each = lanes.entrySet().iterator(); each.hasNext(); ) {
      Map.Entry<String, Lane> entry = each.next();
      Lane lane = entry.getValue();
      while (isDue(lane, now)) {
        Request request = new Request(entry.getKey(), ++nonce, takeList(lane.start), now);
        request.asks.forEach(ask -> ask.nonce = request.nonce);
        publish(sender, request, takeList(lane.handBack), free, now);
        if (!request.asks.isEmpty()) {
          requests.put(request.nonce, request);
          lane.latest = request;
        }
      }
      if (!isGathering(lane, now)) {
        each.remove();
      }
    }
  }

  private boolean isDue(Lane lane, long now) {
    if (lane.start.isEmpty()) {
      return !lane.handBack.isEmpty();
    }
    return !isGathering(lane, now)
        || Math.max(lane.start.size(), lane.handBack.size()) >= Wire.LIST_ITEMS;
  }

  /** Asks gather behind the previous request until it is answered or overdue. */
  private static boolean isGathering(Lane lane, long now) {
    Request latest = lane.latest;
    return latest != null && !latest.asks.isEmpty() && now - latest.firstSent < REPEAT_EVERY_MS;
  }

  private void publish(Sender sender, Request request, List<String> handBack, int free, long now) {
    request.repeatAt = now + REPEAT_EVERY_MS;
    request.asks.removeIf(ask -> !isOpen(ask));
    if (request.asks.isEmpty() && handBack.isEmpty()) {
      return;
    }
    List<String> start = new ArrayList<>(request.asks.size());
    request.asks.forEach(ask -> start.add(ask.attempt));
    StartRequest message =
        new StartRequest(settings.instance, settings.name, request.nonce, free, start, handBack);
    Ticket ticket = new Ticket(Ticket.Kind.START, request.nonce, now);
    sender.send(request.subject, Wire.encode(message), ticket);
  }

  private boolean isOpen(Ask ask) {
    return open.get(ask.attempt) == ask;
  }

  private Lane lane(String subject) {
    return lanes.computeIfAbsent(subject, key -> new Lane());
  }

  private static <T> List<T> takeList(List<T> gathered) {
    List<T> head = gathered.subList(0, Math.min(gathered.size(), Wire.LIST_ITEMS));
    List<T> list = new ArrayList<>(head);
    head.clear();
    return list;
  }
}
