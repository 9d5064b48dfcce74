package io.jetjob;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.jetjob.Asks.Ask;
import io.jetjob.Ticket.Kind;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

final class PlacementTest {
  @TempDir Path directory;

  @Test
  void aReservedExecutorSaysSoNeverPullsAndAsksForTheBestDirectedOffers() {
    var values =
        Map.of(
            Setting.APP,
            "billing",
            Setting.NAME,
            "worker",
            Setting.DATA_DIR,
            directory.toString(),
            Setting.CONCURRENCY,
            "3",
            Setting.LABELS,
            " zone = 华东 ,a=b,a=b,",
            Setting.RESERVED,
            "On");
    try (Rig rig = new Rig(Rig.settings("new", values, job -> ""))) {
      assertEquals("{a:b,zone:华东}", rig.last(Kind.HEARTBEAT).field("labels"));
      assertEquals("true", rig.last(Kind.HEARTBEAT).field("reserved"));
      var offers =
          List.of(
              Rig.offer("d", 1),
              Rig.offer("b", 0),
              Rig.offer("c", 0),
              Rig.offer("a", -1),
              Rig.offer("d", -2));
      var trigger = Rig.trigger();
      trigger.offers = offers;
      rig.receive(
          () -> rig.engine.directed(Rig.message(Wire.Directive.class, Map.of("trigger", trigger))));
      assertEquals("[a,b,c]", rig.last(Kind.START).field("start"));
      assertEquals(List.of(), rig.all(Kind.PULL));
    }
  }

  @Test
  void inAFullBacklogABetterOfferPushesOutTheWorst() {
    var backlog = new Backlog();
    for (int number = 1; number <= Backlog.ITEMS; number++) {
      backlog.add(new Ask("n" + number, Rig.trigger()), 1);
    }
    backlog.add(new Ask("better", Rig.trigger()), 0);
    backlog.add(new Ask("equal", Rig.trigger()), 1);
    assertFalse(backlog.contains("n" + Backlog.ITEMS) || backlog.contains("equal"));
    backlog.remove("n1");
    assertEquals(List.of("better", "n2"), List.of(backlog.pop().attempt, backlog.pop().attempt));
  }

  @Test
  void labelsInCodeAreCheckedAndReplaceThoseOfTheVariable() {
    var builder =
        JobExecutor.builder("billing").name("worker").environment(Map.of("JETJOB_LABELS", "wrong"));
    assertThrows(JetJobException.class, () -> builder.label("gpu", "a,b=c"));
    builder.label("gpu", "a").label("gpu", "b");
    String message = assertThrows(JetJobException.class, builder::start).getMessage();
    assertTrue(message.contains("gpu two values"), message);
  }
}
