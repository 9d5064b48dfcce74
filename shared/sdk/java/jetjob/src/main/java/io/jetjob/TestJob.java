package io.jetjob;

import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.UUID;

/** Runs a handler on the calling thread with no server, for unit tests. */
public final class TestJob {
  private static final String JOB = "test/job";

  private final UUID runId = UUID.randomUUID();
  private final String params;
  private int attempt = 1;
  private int shardIndex;
  private int shardTotal = 1;
  private String scheduledAt;
  private String scheduledLocal;
  private String tz = "UTC";
  private String idempotencyKey;
  private long fencingToken = 1;
  private Wire.Parent parent;
  private StopReason stopReason;

  /**
   * What the handler did.
   *
   * @param after the delay that it asked for with {@link JobFailure#later}
   * @param progress each percentage that it reported
   */
  public record Result(
      Outcome outcome,
      String message,
      Optional<Duration> after,
      List<String> log,
      List<Integer> progress) {}

  private TestJob(String params) {
    this.params = params;
  }

  public static TestJob withParams(String params) {
    return new TestJob(params);
  }

  public TestJob attempt(int number) {
    attempt = number;
    return this;
  }

  public TestJob shard(int index, int total) {
    shardIndex = index;
    shardTotal = total;
    return this;
  }

  /** For a schedule in UTC. */
  public TestJob scheduledAt(Instant dueTime) {
    return scheduledLocal(dueTime.atZone(ZoneId.of("UTC")));
  }

  /** Sets the due time in both its forms, and the zone. */
  public TestJob scheduledLocal(ZonedDateTime dueTime) {
    scheduledAt = dueTime.toInstant().toString();
    scheduledLocal = dueTime.toOffsetDateTime().toString();
    tz = dueTime.getZone().getId();
    return this;
  }

  public TestJob idempotencyKey(String key) {
    idempotencyKey = key;
    return this;
  }

  public TestJob fencingToken(long token) {
    fencingToken = token;
    return this;
  }

  public TestJob parentResult(String result) {
    parent = new Wire.Parent("test/parent", UUID.randomUUID(), null, result, 1);
    return this;
  }

  /** The handler starts as one that has been asked to stop. */
  public TestJob stopped(StopReason reason) {
    stopReason = reason;
    return this;
  }

  public Result run(JobHandler handler) {
    String tick = JOB + "/" + (scheduledAt == null ? runId : scheduledAt) + "/" + shardIndex;
    var grant =
        new Wire.Grant(
            "test",
            attempt,
            runId,
            JOB,
            "test",
            null,
            params,
            scheduledAt,
            scheduledLocal,
            tz,
            shardIndex,
            shardTotal,
            idempotencyKey == null ? tick : idempotencyKey,
            fencingToken,
            null,
            null,
            parent);
    Recorder recorder = new Recorder();
    JobContext context = new JobContext(grant, "test", recorder);
    if (stopReason != null) {
      context.requestStop(stopReason, Wire.STOP_WITHIN_MS);
    }
    return recorder.result(context.call(() -> handler.run(context)));
  }

  private static final class Recorder implements JobContext.Output {
    private final List<String> lines = new ArrayList<>();
    private final List<Integer> percentages = new ArrayList<>();

    @Override
    public synchronized void log(Wire.LogLine line) {
      lines.add(line.text());
    }

    @Override
    public synchronized void progress(Wire.Progress progress) {
      percentages.add(progress.percent());
    }

    synchronized Result result(Ending ending) {
      var after = Optional.ofNullable(ending.afterMs()).map(Duration::ofMillis);
      return new Result(
          ending.outcome(), ending.message(), after, List.copyOf(lines), List.copyOf(percentages));
    }
  }
}
