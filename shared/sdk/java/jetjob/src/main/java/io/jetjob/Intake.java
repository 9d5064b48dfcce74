package io.jetjob;

import io.jetjob.Asks.Ask;
import io.jetjob.Wire.Offer;
import io.jetjob.Wire.Trigger;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Decides which offers get a slot. An attempt moves from the backlog through asks to results. */
final class Intake {

  /** What does not fit is not lost, since the owner repeats it. */
  private static final int BACKLOG_ITEMS = 10_000;

  private final Map<String, Ask> backlog = new LinkedHashMap<>();
  private final Settings settings;
  private final Asks asks;
  private final Running running;
  private final Results results;
  private boolean isTaking = true;

  Intake(Settings settings, Asks asks, Running running, Results results) {
    this.settings = settings;
    this.asks = asks;
    this.running = running;
    this.results = results;
  }

  boolean isTaking() {
    return isTaking;
  }

  void setTaking(boolean taking) {
    isTaking = taking;
    if (!taking) {
      backlog.clear();
      asks.withdrawAll();
    }
  }

  int free() {
    if (!isTaking || results.isFull()) {
      return 0;
    }
    return Math.min(asks.room(), settings.slots() - asks.size() - running.size());
  }

  List<String> holding() {
    List<String> holding = new ArrayList<>(asks.attempts());
    holding.addAll(running.attempts());
    holding.addAll(results.attempts());
    return holding;
  }

  void pulled(Trigger trigger) {
    askFromBacklog();
    for (Offer offer : trigger.offers()) {
      if (!isNew(offer)) {
        continue;
      }
      if (free() > 0 && settings.handlers().containsKey(offer.handler())) {
        asks.ask(new Ask(offer.attempt(), trigger));
      } else {
        asks.handBack(offer.attempt(), trigger.start());
      }
    }
  }

  void directed(Trigger trigger) {
    askFromBacklog();
    for (Offer offer : trigger.offers()) {
      boolean hasRoom = isTaking && backlog.size() < BACKLOG_ITEMS;
      if (hasRoom && isNew(offer) && settings.handlers().containsKey(offer.handler())) {
        backlog.put(offer.attempt(), new Ask(offer.attempt(), trigger));
      }
    }
  }

  void cancel(String attempt) {
    backlog.remove(attempt);
    asks.withdraw(attempt);
  }

  void askFromBacklog() {
    for (var waiting = backlog.values().iterator(); waiting.hasNext() && free() > 0; ) {
      asks.ask(waiting.next());
      waiting.remove();
    }
  }

  private boolean isNew(Offer offer) {
    String attempt = offer.attempt();
    return !backlog.containsKey(attempt)
        && !asks.attempts().contains(attempt)
        && !running.attempts().contains(attempt)
        && !results.attempts().contains(attempt);
  }
}
