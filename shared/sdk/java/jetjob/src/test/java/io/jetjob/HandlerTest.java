package io.jetjob;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.time.Duration;
import java.time.ZonedDateTime;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.junit.jupiter.api.Test;

final class HandlerTest {
  private static TestJob.Result run(JobHandler handler) {
    return TestJob.withParams("3").shard(1, 4).run(handler);
  }

  @Test
  void theHelperSeesTheAttemptAndItsLastResultCounts() {
    var result =
        run(
            job -> {
              int index = JetJobHelper.getShardIndex();
              JetJobHelper.log("{} of {}", index, JetJobHelper.getShardTotal());
              JetJobHelper.log("as it is: {}\r\n\nend\n");
              JetJobHelper.handleSuccess("early");
              JetJobHelper.handleFail("no " + JetJobHelper.getJobParam());
              job.progress(140, null);
              return "ignored";
            });
    var log = List.of("1 of 4", "as it is: {}", "", "end");
    assertEquals(
        new TestJob.Result(Outcome.FAILED, "no 3", Optional.empty(), log, List.of(100)), result);
    assertThrows(IllegalStateException.class, JetJobHelper::getJobParam);
  }

  @Test
  void aZonedDueTimeGivesTheInstantTheLocalTimeAndTheZone() {
    var due = ZonedDateTime.parse("2026-12-01T02:00+08:00[Asia/Shanghai]");
    JobHandler handler =
        job -> job.scheduledAt().get() + " " + job.scheduledLocal().get() + " " + job.tz().get();
    assertEquals(
        "2026-11-30T18:00:00Z 2026-12-01T02:00+08:00 Asia/Shanghai",
        TestJob.withParams("").scheduledLocal(due).run(handler).message());
  }

  @Test
  void aPoolThreadHasTheAttemptOnlyInAWrappedTask() {
    ExecutorService pool = Executors.newSingleThreadExecutor();
    var result =
        run(
            job -> {
              pool.submit(job.wrap(() -> JetJobHelper.handleSuccess("from the pool"))).get();
              pool.submit(() -> JetJobHelper.log("not this attempt's")).get();
              return null;
            });
    pool.shutdown();
    assertEquals("from the pool", result.message());
    assertEquals(List.of(), result.log());
  }

  @Test
  void anErrorFailsTheAttemptWithItsTrace() {
    var result =
        run(
            job -> {
              JetJobHelper.handleSuccess();
              throw new StackOverflowError("deep");
            });
    assertEquals(Outcome.FAILED, result.outcome());
    assertEquals("java.lang.StackOverflowError: deep", result.message());
    assertTrue(result.log().get(1).contains("HandlerTest"));
  }

  @Test
  void laterHasItsDelayAndNoTrace() {
    var after = Optional.of(Duration.ofSeconds(30));
    assertEquals(
        new TestJob.Result(Outcome.LATER, "busy", after, List.of(), List.of()),
        run(
            job -> {
              throw JobFailure.later(after.get(), "busy");
            }));
  }

  @Test
  void aStopInterruptsTheHandlerAndNotWhatFollowsOnItsThread() {
    var result =
        TestJob.withParams("")
            .stopped(StopReason.TIMED_OUT)
            .run(job -> Thread.currentThread().isInterrupted() + " " + job.stopReason().get());
    assertEquals("true TIMED_OUT", result.message());
    assertFalse(Thread.interrupted());
  }

  @Test
  void textIsCutAndSplitBetweenCharacters() {
    assertEquals("账".repeat(13) + "… [cut from 300 bytes]", Text.cut("账".repeat(100), 64));
    assertEquals(List.of("a😀", "😀", "😀"), Text.lines("a😀😀😀", 7));
    assertEquals(List.of(""), Text.lines("", 7));
  }

  @Test
  void aListIsNeverLargerAsJsonThanItWasCounted() {
    for (char c : new char[] {0, '\n', '"', '\\', '<', 0x7f, 'é', '账', 0x2028, 0xd83d}) {
      String text = String.valueOf(c).repeat(10);
      assertTrue(Wire.encode(text).length <= Text.jsonBytes(text), "character " + (int) c);
    }
  }
}
