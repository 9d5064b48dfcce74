package io.jetjob;

import com.google.gson.reflect.TypeToken;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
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
  private final Map<String, Object> inputs = new LinkedHashMap<>();
  private String step;
  private String item;
  private Integer itemIndex;

  /**
   * What the handler did.
   *
   * @param after the delay that it asked for with {@link JobFailure#later}
   * @param progress each percentage that it reported
   * @param outputJson the output of a step that has succeeded
   */
  public record Result(
      Outcome outcome,
      String message,
      Optional<Duration> after,
      List<String> log,
      List<Integer> progress,
      Optional<String> outputJson) {
    /** With no output. */
    public Result(
        Outcome outcome,
        String message,
        Optional<Duration> after,
        List<String> log,
        List<Integer> progress) {
      this(outcome, message, after, log, progress, Optional.empty());
    }

    /** The output as a later step would read it. */
    public <T> T output(Class<T> type) {
      return StepJson.read("the output", outputJson.orElse("null"), TypeToken.get(type));
    }
  }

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

  /** Makes the attempt a step's, as {@link #input} and {@link #item} also do. */
  public TestJob step(String name) {
    step = name;
    return this;
  }

  /** Adds the output of an earlier step. */
  public TestJob input(String name, Object output) {
    inputs.put(name, output);
    return step == null ? step("step") : this;
  }

  public TestJob item(int index, Object value) {
    itemIndex = index;
    item = StepJson.write(value);
    return step == null ? step("step") : this;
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
            parent,
            step == null ? null : new Wire.Step(step, 0, item, itemIndex));
    Recorder recorder = new Recorder();
    JobContext context =
        new JobContext(grant, step == null ? null : StepJson.write(inputs), "test", recorder);
    if (stopReason != null) {
      context.requestStop(stopReason, Wire.STOP_WITHIN_MS);
    }
    Ending ending = context.call(() -> handler.run(context));
    return recorder.result(ending, context.outputOf(ending));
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

    synchronized Result result(Ending ending, String output) {
      var after = Optional.ofNullable(ending.afterMs()).map(Duration::ofMillis);
      return new Result(
          ending.outcome(),
          ending.message(),
          after,
          List.copyOf(lines),
          List.copyOf(percentages),
          Optional.ofNullable(output));
    }
  }
}
