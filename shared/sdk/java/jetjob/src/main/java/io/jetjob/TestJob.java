package io.jetjob;

import static java.util.Collections.unmodifiableList;

import com.google.gson.reflect.TypeToken;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.Collections;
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
  private String task;
  private String checkpoint;

  /** What the handler did. */
  public static final class Result extends Value {
    private final Outcome outcome;
    private final String message;
    private final Optional<Duration> after;
    private final List<String> log;
    private final List<Integer> progress;
    private final Optional<String> outputJson;
    private List<String> checkpoints = Collections.emptyList();
    private List<Task> tasks = Collections.emptyList();

    /** With no output. */
    public Result(
        Outcome outcome,
        String message,
        Optional<Duration> after,
        List<String> log,
        List<Integer> progress) {
      this(outcome, message, after, log, progress, Optional.empty());
    }

    public Result(
        Outcome outcome,
        String message,
        Optional<Duration> after,
        List<String> log,
        List<Integer> progress,
        Optional<String> outputJson) {
      this.outcome = outcome;
      this.message = message;
      this.after = after;
      this.log = log;
      this.progress = progress;
      this.outputJson = outputJson;
    }

    public Outcome outcome() {
      return outcome;
    }

    public String message() {
      return message;
    }

    /** The delay that it asked for with {@link JobFailure#later}. */
    public Optional<Duration> after() {
      return after;
    }

    public List<String> log() {
      return log;
    }

    /** Each percentage that it reported. */
    public List<Integer> progress() {
      return progress;
    }

    /** The output of a step that has succeeded. */
    public Optional<String> outputJson() {
      return outputJson;
    }

    /** Each text that it saved. Like the tasks, these play no part in {@code equals}. */
    public List<String> checkpoints() {
      return checkpoints;
    }

    /** Each task that it scheduled, as PENDING, or cancelled, as CANCELLED, in order. */
    public List<Task> tasks() {
      return tasks;
    }

    @Override
    Object[] parts() {
      return new Object[] {
        "outcome",
        outcome,
        "message",
        message,
        "after",
        after,
        "log",
        log,
        "progress",
        progress,
        "outputJson",
        outputJson
      };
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
    parent = new Wire.Parent();
    parent.job = "test/parent";
    parent.runId = UUID.randomUUID();
    parent.result = result;
    parent.depth = 1;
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

  /** Makes the run that of the task with this key. */
  public TestJob task(String key) {
    task = key;
    return this;
  }

  /** What an earlier attempt saved. */
  public TestJob checkpoint(String text) {
    checkpoint = text;
    return this;
  }

  /** The handler starts as one that has been asked to stop. */
  public TestJob stopped(StopReason reason) {
    stopReason = reason;
    return this;
  }

  public Result run(JobHandler handler) {
    Recorder recorder = new Recorder();
    TestAdmins admins = new TestAdmins();
    JobContext context =
        new JobContext(
            grant(), step == null ? null : StepJson.write(inputs), "test", recorder, admins);
    if (stopReason != null) {
      context.requestStop(stopReason, Wire.STOP_WITHIN_MS);
    }
    Ending ending = context.call(() -> handler.run(context));
    Result result = recorder.result(ending, context.outputOf(ending));
    result.checkpoints = admins.checkpoints();
    result.tasks = admins.changes();
    return result;
  }

  private Wire.Grant grant() {
    String tick = JOB + "/" + (scheduledAt == null ? runId : scheduledAt) + "/" + shardIndex;
    Wire.Grant grant = new Wire.Grant();
    grant.attempt = "test";
    grant.number = attempt;
    grant.job = JOB;
    grant.handler = "test";
    grant.idempotencyKey = idempotencyKey == null ? tick : idempotencyKey;
    grant.runId = runId;
    grant.params = params;
    grant.scheduledAt = scheduledAt;
    grant.scheduledLocal = scheduledLocal;
    grant.tz = tz;
    grant.shardIndex = shardIndex;
    grant.shardTotal = shardTotal;
    grant.fencingToken = fencingToken;
    grant.parent = parent;
    grant.task = task;
    grant.checkpoint = checkpoint;

    if (step != null) {
      grant.step = new Wire.Step();
      grant.step.name = step;
      grant.step.item = item;
      grant.step.itemIndex = itemIndex;
    }
    grant.check();
    return grant;
  }

  private static final class Recorder implements JobContext.Output {
    private final List<String> lines = new ArrayList<>();
    private final List<Integer> percentages = new ArrayList<>();

    @Override
    public synchronized void log(Wire.LogLine line) {
      lines.add(line.text);
    }

    @Override
    public synchronized void progress(Wire.Progress progress) {
      percentages.add(progress.percent);
    }

    synchronized Result result(Ending ending, String output) {
      Optional<Duration> after = Optional.ofNullable(ending.afterMs).map(Duration::ofMillis);
      return new Result(
          ending.outcome,
          ending.message,
          after,
          unmodifiableList(new ArrayList<>(lines)),
          unmodifiableList(new ArrayList<>(percentages)),
          Optional.ofNullable(output));
    }
  }
}
