package io.jetjob;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.gson.JsonArray;
import io.jetjob.Ticket.Kind;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The rules at their exact limits, which the conformance suite's real clock cannot reach. */
final class EngineTest {
  private static final JobHandler OBEDIENT =
      job -> {
        if (Thread.interrupted()) {
          throw new JobFailure("stopped");
        }
        return "done";
      };

  @TempDir Path directory;

  private Rig rig(int slots, JobHandler handler) {
    return new Rig(directory, "new", slots, handler);
  }

  @Test
  void onlyAFreshGrantStartsAHandlerAndOnlyOnce() {
    try (Rig rig = rig(1, OBEDIENT)) {
      Ticket first = rig.offer("a");
      rig.pass(3001);
      rig.grant(first, "a", "");
      assertEquals(0, rig.started.size());

      Ticket repeat = rig.last(Kind.START).ticket();
      assertEquals(first.number, repeat.number);
      rig.grant(repeat, "a", "");
      rig.grant(repeat, "a", "");
      assertEquals(1, rig.started.size());
    }
  }

  @Test
  void aGrantOnAnEarlierConnectionStartsNothing() {
    try (Rig rig = rig(1, OBEDIENT)) {
      Ticket ticket = rig.offer("a");
      Sender earlier = rig.link;
      rig.engine.disconnected();
      rig.connect();
      rig.engine.receive(earlier, () -> rig.engine.answered(ticket, Rig.reply("a", "")));
      assertEquals(0, rig.started.size());
    }
  }

  @Test
  void anUnansweredAskIsHeldUntilItsHandBackIsStored() {
    try (Rig rig = rig(1, OBEDIENT)) {
      rig.offer("a");
      rig.pass(4980);
      Ticket repeat = rig.last(Kind.START).ticket();
      rig.pass(20);
      rig.grant(repeat, "a", "");
      assertEquals(0, rig.started.size());
      assertEquals(
          "[{attempt:a,nonce:1,outcome:handed_back}]", rig.last(Kind.CALLBACK).field("results"));

      rig.pass(2000);
      assertEquals("[a]", rig.last(Kind.HEARTBEAT).field("holding"));
      rig.store(Kind.CALLBACK);
      rig.pass(2000);
      assertEquals("[]", rig.last(Kind.HEARTBEAT).field("holding"));
    }
  }

  @Test
  void aSlowAnswerNarrowsWhatIsAskedFor() {
    try (Rig rig = rig(1000, OBEDIENT)) {
      String[] attempts = IntStream.range(0, 400).mapToObj(n -> "a" + n).toArray(String[]::new);
      Ticket ticket = rig.offer(attempts);
      rig.pass(1001);
      var refusal = Rig.message(Wire.StartReply.class, Map.of("refused", attempts));
      rig.receive(() -> rig.engine.answered(ticket, refusal));
      rig.offer(attempts);
      var request = rig.last(Kind.START).json().getAsJsonObject();
      assertEquals(100, request.getAsJsonArray("start").size());
      assertEquals(300, request.getAsJsonArray("hand_back").size());
    }
  }

  @Test
  void aLeaseIsRenewedOnlyBeforeItRunsLow() {
    try (Rig rig = rig(2, OBEDIENT)) {
      rig.grant(rig.offer("a"), "a", ", \"lease_ms\": 3000");
      rig.pass(1999);
      rig.store(Kind.HEARTBEAT);
      rig.pass(1999);
      rig.runHandler();
      assertTrue(rig.last(Kind.CALLBACK).field("results").contains("outcome:succeeded"));
      rig.store(Kind.CALLBACK);

      rig.grant(rig.offer("b"), "b", ", \"lease_ms\": 3000");
      rig.pass(1999);
      rig.now += 1;
      rig.store(Kind.HEARTBEAT);
      rig.runHandler();
      assertTrue(rig.last(Kind.CALLBACK).field("results").contains("outcome:disconnected"));
    }
  }

  @Test
  void anInterruptIsLeftToAnotherThreadSinceItCanBlock() throws InterruptedException {
    var isRunning = new Semaphore(0);
    var mayGoOn = new Semaphore(0);
    JobHandler stuck =
        job -> {
          isRunning.release();
          mayGoOn.acquireUninterruptibly();
          return null;
        };
    try (Rig rig = rig(1, stuck)) {
      rig.grant(rig.offer("a"), "a", ", \"timeout_ms\": 100");
      var interrupts = new AtomicInteger();
      Thread handler =
          new Thread(rig.started.remove()) {
            @Override
            public void interrupt() {
              interrupts.incrementAndGet();
            }
          };
      handler.start();
      isRunning.acquire();
      rig.pass(100);
      assertEquals(0, interrupts.get());
      rig.started.remove().run();
      assertEquals(1, interrupts.get());
      mayGoOn.release();
      handler.join();
    }
  }

  @Test
  void aHandlerIsInterruptedAlsoWhenNoThreadCanBeStarted() {
    Running running =
        new Running(
            task -> {
              throw new OutOfMemoryError("unable to create native thread");
            });
    Wire.Grant grant = Rig.reply("a", ", \"timeout_ms\": 100").granted.get(0);
    var attempt = new Running.Attempt(new Asks.Ask("a", Rig.trigger()), grant, null, 0, 0);
    attempt.context = new JobContext(grant, null, "worker", null, null);
    running.add(attempt);
    JobHandler overdue =
        job -> {
          running.expire(100);
          return OBEDIENT.run(job);
        };
    assertEquals("stopped", attempt.context.call(() -> overdue.run(attempt.context)).message);
  }

  @Test
  void aResultWaitsForItsLogForAtMostASecond() {
    JobHandler talker =
        job -> {
          job.log("hello");
          return null;
        };
    try (Rig rig = rig(1, talker)) {
      rig.grant(rig.offer("a"), "a", "");
      rig.runHandler();
      rig.pass(999);
      assertEquals(List.of(), rig.all(Kind.CALLBACK));
      rig.pass(1);
      assertEquals(1, rig.all(Kind.CALLBACK).size());
    }
  }

  @Test
  void theLogIsBoundedInAnOutageAndSaysWhatWasDropped() {
    int written = 2100;
    JobHandler flood =
        job -> {
          job.log(("x".repeat(Wire.LINE_BYTES) + "\n").repeat(written));
          return null;
        };
    try (Rig rig = rig(1, flood)) {
      rig.grant(rig.offer("a"), "a", "");
      rig.engine.disconnected();
      rig.runHandler();
      rig.connect();
      int lines = 0;
      String last = "";
      while (!rig.all(Kind.LOG).isEmpty()) {
        Rig.Sent list = rig.last(Kind.LOG);
        var chunk = list.json().getAsJsonArray().get(0).getAsJsonObject();
        assertEquals(lines, chunk.get("offset").getAsInt());
        JsonArray kept = chunk.getAsJsonArray("lines");
        lines += kept.size();
        last = kept.get(kept.size() - 1).getAsJsonObject().get("text").getAsString();
        rig.sent.clear();
        rig.receive(() -> rig.engine.acknowledged(list.ticket(), true));
      }
      assertTrue(lines < written);
      assertTrue(last.startsWith("[" + (written - lines + 1) + " lines dropped"), last);
    }
  }

  @Test
  void attemptsTakeTurnsWhenProgressDoesNotFit() {
    Running running = new Running(Runnable::run);
    for (int n = 0; n < 200; n++) {
      var ask = new Asks.Ask("a" + n, Rig.trigger());
      var attempt = new Running.Attempt(ask, Rig.reply("", "").granted.get(0), null, 0, 0);
      attempt.progress = new Wire.Progress(1, "x".repeat(256));
      running.add(attempt);
    }
    Set<Object> shown = new HashSet<>();
    running.progress().forEach(entry -> shown.add(entry.get(0)));
    assertTrue(shown.size() < 200);
    running.progress().forEach(entry -> shown.add(entry.get(0)));
    assertEquals(200, shown.size());
  }

  @Test
  void aPredecessorIsNamedOnlyAfterItsResultsAreStored() {
    try (Rig old = new Rig(directory, "old", 1, OBEDIENT)) {
      old.grant(old.offer("a"), "a", "");
      old.runHandler();
    }
    try (Rig rig = rig(1, OBEDIENT)) {
      assertEquals("old", rig.last(Kind.CALLBACK).field("executor"));
      assertEquals("[]", rig.last(Kind.HEARTBEAT).field("replaces"));
      rig.store(Kind.CALLBACK);
      assertEquals("[old]", rig.last(Kind.HEARTBEAT).field("replaces"));
      rig.store(Kind.HEARTBEAT);
    }
    try (Rig next = new Rig(directory, "next", 1, OBEDIENT)) {
      assertEquals(List.of(), next.all(Kind.CALLBACK));
      assertEquals("[new]", next.last(Kind.HEARTBEAT).field("replaces"));
    }
  }
}
