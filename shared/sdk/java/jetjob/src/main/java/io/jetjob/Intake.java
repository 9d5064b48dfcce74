package io.jetjob;

import io.jetjob.Asks.Ask;
import io.jetjob.Wire.Offer;
import io.jetjob.Wire.Trigger;
import java.util.ArrayList;
import java.util.List;

/** Decides which offers get a slot. An attempt moves from the backlog through asks to results. */
final class Intake {
  private final Backlog backlog = new Backlog();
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
    return Math.min(asks.room(), settings.slots - asks.size() - running.size());
  }

  List<String> holding() {
    List<String> holding = new ArrayList<>(asks.attempts());
    holding.addAll(running.attempts());
    holding.addAll(results.attempts());
    return holding;
  }

  void pulled(Trigger trigger) {
    askFromBacklog();
    for (Offer offer : trigger.offers) {
      if (!isNew(offer)) {
        continue;
      }
      if (free() > 0 && settings.handlers.containsKey(offer.handler)) {
        asks.ask(new Ask(offer.attempt, trigger));
      } else {
        asks.handBack(offer.attempt, trigger.start);
      }
    }
  }

  void directed(Trigger trigger) {
    askFromBacklog();
    for (Offer offer : trigger.offers) {
      if (isTaking && isNew(offer) && settings.handlers.containsKey(offer.handler)) {
        backlog.add(new Ask(offer.attempt, trigger), offer.rank);
      }
    }
  }

  void cancel(String attempt) {
    backlog.remove(attempt);
    asks.withdraw(attempt);
  }

  void askFromBacklog() {
    while (!backlog.isEmpty() && free() > 0) {
      asks.ask(backlog.pop());
    }
  }

  private boolean isNew(Offer offer) {
    String attempt = offer.attempt;
    return !backlog.contains(attempt)
        && !asks.attempts().contains(attempt)
        && !running.attempts().contains(attempt)
        && !results.attempts().contains(attempt);
  }
}
