package io.jetjob;

import static java.util.Objects.requireNonNull;

import com.google.gson.reflect.TypeToken;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.UUID;
import java.util.concurrent.Callable;
import org.slf4j.helpers.FormattingTuple;
import org.slf4j.helpers.MessageFormatter;

/** What a handler knows of its attempt, and its way to the log. Any thread may use it. */
public final class JobContext {
  /** Not inherited: a pool's thread would keep the attempt during which it was created. */
  static final ThreadLocal<JobContext> CURRENT = new ThreadLocal<>();

  private static final int PROGRESS_BYTES = 256;

  private final Wire.Grant grant;

  /** Of a step, as JSON. Its items share the one text. */
  private final String inputs;

  private final String executorName;
  private final Output output;
  private final Admins admins;

  /** Not {@code this}, which a handler could lock. */
  private final Object lock = new Object();

  private Thread thread;
  private volatile long stopByNanos;
  private volatile StopReason stopReason;
  private volatile boolean shardRead;
  private volatile Ending verdict;
  private volatile String outputJson;
  private volatile String checkpoint;

  /** The run whose success started this one. */
  public static final class Parent extends Value {
    private final String job;
    private final UUID runId;
    private final Optional<Instant> scheduledAt;
    private final String result;
    private final int depth;

    public Parent(String job, UUID runId, Optional<Instant> scheduledAt, String result, int depth) {
      this.job = job;
      this.runId = runId;
      this.scheduledAt = scheduledAt;
      this.result = result;
      this.depth = depth;
    }

    public String job() {
      return job;
    }

    public UUID runId() {
      return runId;
    }

    public Optional<Instant> scheduledAt() {
      return scheduledAt;
    }

    /** Its message; with several shards, theirs, one to a line. */
    public String result() {
      return result;
    }

    /** How many ancestors this run has. */
    public int depth() {
      return depth;
    }

    @Override
    Object[] parts() {
      return new Object[] {
        "job", job, "runId", runId, "scheduledAt", scheduledAt, "result", result, "depth", depth
      };
    }
  }

  /** A script job's source. */
  public static final class Script extends Value {
    private final String language;
    private final String source;

    public Script(String language, String source) {
      this.language = language;
      this.source = source;
    }

    public String language() {
      return language;
    }

    public String source() {
      return source;
    }

    @Override
    Object[] parts() {
      return new Object[] {"language", language, "source", source};
    }
  }

  interface Output {
    void log(Wire.LogLine line);

    void progress(Wire.Progress progress);
  }

  JobContext(Wire.Grant grant, String inputs, String executorName, Output output, Admins admins) {
    this.grant = grant;
    this.inputs = inputs;
    this.executorName = executorName;
    this.output = output;
    this.admins = admins;
    checkpoint = grant.checkpoint;
  }

  public UUID runId() {
    return grant.runId;
  }

  /** Such as {@code billing/statements}. */
  public String job() {
    return grant.job;
  }

  /** From 1, for each step, item and shard. */
  public int attempt() {
    return grant.number;
  }

  /** Empty, never null, if there are none. */
  public String params() {
    return grant.params;
  }

  /** The due time. A run by hand may have none, and then neither have its children. */
  public Optional<Instant> scheduledAt() {
    return instant(grant.scheduledAt);
  }

  /** The due time with the offset of the schedule's zone. Take the day or month from this. */
  public Optional<OffsetDateTime> scheduledLocal() {
    return Optional.ofNullable(grant.scheduledLocal).map(OffsetDateTime::parse);
  }

  /** The name of the schedule's zone, such as {@code Asia/Shanghai}. */
  public Optional<String> tz() {
    return Optional.ofNullable(grant.tz);
  }

  /** From 0. A run with several shards gets a warning if it reads neither this nor the total. */
  public int shardIndex() {
    shardRead = true;
    return grant.shardIndex;
  }

  public int shardTotal() {
    shardRead = true;
    return grant.shardTotal;
  }

  /** The same for every attempt and rerun of one tick and shard. */
  public String idempotencyKey() {
    return grant.idempotencyKey;
  }

  /** Higher with every start of this job. Below 2^53. */
  public long fencingToken() {
    return grant.fencingToken;
  }

  /** The attempt's span in W3C Trace Context, while the admins have tracing on. */
  public Optional<String> traceparent() {
    return Optional.ofNullable(grant.traceparent);
  }

  public String executorName() {
    return executorName;
  }

  public Optional<Parent> parent() {
    return Optional.ofNullable(grant.parent)
        .map(it -> new Parent(it.job, it.runId, instant(it.scheduledAt), it.result, it.depth));
  }

  /** Present for a handler that is registered as {@code script:LANGUAGE}. */
  public Optional<Script> script() {
    return Optional.ofNullable(grant.script).map(it -> new Script(it.language, it.source));
  }

  /** The key of the task that this run is for. */
  public Optional<String> task() {
    return Optional.ofNullable(grant.task);
  }

  /** The tasks of this executor's app. */
  public Tasks tasks() {
    return new Tasks(admins);
  }

  /** The last text that this attempt saved, or else an earlier one of its shard or item. */
  public Optional<String> checkpoint() {
    return Optional.ofNullable(checkpoint);
  }

  /**
   * Saves up to 16 KiB for the next attempt, and returns once that is stored. It works after the
   * handler was asked to stop, and leaves the thread's interrupt as it is.
   *
   * @throws RequestException if it is refused, or no admin answers in 10 s
   */
  public void saveCheckpoint(String text) {
    Admins.Question question = new Admins.Question();
    question.checkpoint = new Admins.Checkpoint(grant.attempt, requireNonNull(text, "text"));
    admins.ask(question);
    checkpoint = text;
  }

  /** The step's name, in a workflow. */
  public Optional<String> step() {
    return Optional.ofNullable(grant.step).map(it -> it.name);
  }

  /**
   * The output of one of the step's {@code after} steps, or null if that gave none.
   *
   * @throws JobFailure if there is no such input, or it does not fit the type
   */
  public <T> T input(String name, Class<T> type) {
    return input(name, TypeToken.get(type));
  }

  public <T> T input(String name, TypeToken<T> type) {
    return StepJson.readInput(inputsJson(), name, type);
  }

  /** The outputs of all {@code after} steps by name, as a record or a map. */
  public <T> T inputs(Class<T> type) {
    return inputs(TypeToken.get(type));
  }

  public <T> T inputs(TypeToken<T> type) {
    return StepJson.read("the inputs", inputsJson(), type);
  }

  /**
   * This attempt's element of the list, under {@code for_each}.
   *
   * @throws JobFailure if there is none, or it does not fit the type
   */
  public <T> T item(Class<T> type) {
    return item(TypeToken.get(type));
  }

  public <T> T item(TypeToken<T> type) {
    if (grant.step == null || grant.step.item == null) {
      throw new JobFailure("there is no item: this is not a step with for_each");
    }
    return StepJson.read("the item", grant.step.item, type);
  }

  /** The item's position from 0, under {@code for_each}. */
  public OptionalInt itemIndex() {
    Integer index = grant.step == null ? null : grant.step.itemIndex;
    return index == null ? OptionalInt.empty() : OptionalInt.of(index);
  }

  /**
   * What later steps get if this attempt succeeds. The last call counts. Does nothing outside a
   * step.
   *
   * @throws JobFailure if the value cannot be made JSON
   */
  public void setOutput(Object value) {
    if (grant.step != null) {
      outputJson = StepJson.write(value);
    }
  }

  /**
   * Adds to the attempt's log. As in SLF4J, arguments replace each {@code {}}, and a last argument
   * that is an exception adds its trace. Has no effect once the handler has ended.
   */
  public void log(String text, Object... arguments) {
    FormattingTuple formatted = MessageFormatter.arrayFormat(text, arguments);
    write(null, String.valueOf(formatted.getMessage()));
    if (formatted.getThrowable() != null) {
      log(formatted.getThrowable());
    }
  }

  /** Adds an exception's trace to the attempt's log. */
  public void log(Throwable error) {
    StringWriter trace = new StringWriter();
    error.printStackTrace(new PrintWriter(trace));
    write("stderr", trace.toString());
  }

  /** Shown with the attempt from the next heartbeat on. The message is cut at 256 bytes. */
  public void progress(int percent, String message) {
    String text = message == null ? "" : Text.cut(message, PROGRESS_BYTES);
    output.progress(new Wire.Progress(Math.max(0, Math.min(percent, 100)), text));
  }

  /** Whether the handler has been asked to stop. Unlike the thread's interrupt, this stays set. */
  public boolean isCancelled() {
    return stopReason != null;
  }

  /** The first reason for which the handler was asked to stop. */
  public Optional<StopReason> stopReason() {
    return Optional.ofNullable(stopReason);
  }

  /** The time left in which to end, once cancelled. */
  public Duration stopWithin() {
    return isCancelled()
        ? Duration.ofNanos(Math.max(0, stopByNanos - System.nanoTime()))
        : Duration.ofMillis(Wire.STOP_WITHIN_MS);
  }

  /** Makes {@link JetJobHelper} refer to this attempt while the task runs, on whatever thread. */
  public Runnable wrap(Runnable task) {
    return () -> {
      JobContext outer = CURRENT.get();
      CURRENT.set(this);
      try {
        task.run();
      } finally {
        CURRENT.set(outer);
      }
    };
  }

  boolean ignoredShard() {
    return grant.shardTotal > 1 && !shardRead;
  }

  /** As JSON, or null. */
  String outputOf(Ending ending) {
    return ending.outcome == Outcome.SUCCEEDED ? outputJson : null;
  }

  void setVerdict(Ending ending) {
    verdict = ending;
  }

  /** A second request keeps the reason, and may bring the time forward. */
  void requestStop(StopReason reason, long withinMs) {
    long by = System.nanoTime() + withinMs * 1_000_000;
    stopByNanos = isCancelled() && stopByNanos - by < 0 ? stopByNanos : by;
    stopReason = isCancelled() ? stopReason : reason;
  }

  /** Can block: it closes any channel that the handler waits on, which waits for the disk. */
  void interrupt() {
    synchronized (lock) {
      if (thread != null) {
        thread.interrupt();
      }
    }
  }

  /** Runs the handler on this thread, and leaves no interrupt behind for the next. */
  Ending call(Callable<String> handler) {
    JobContext outer = CURRENT.get();
    CURRENT.set(this);
    synchronized (lock) {
      thread = Thread.currentThread();
      if (isCancelled()) {
        thread.interrupt();
      }
    }
    try {
      return returned(handler.call());
    } catch (JobFailure failure) {
      return failure.ending();
    } catch (Throwable error) {
      return threw(error);
    } finally {
      CURRENT.set(outer);
      synchronized (lock) {
        thread = null;
        Thread.interrupted();
      }
    }
  }

  private String inputsJson() {
    if (inputs == null) {
      throw new JobFailure("there are no inputs: this is not a step of a workflow");
    }
    return inputs;
  }

  private Ending returned(String message) {
    Ending set = verdict;
    boolean stands = set != null && (message == null || set.outcome != Outcome.SUCCEEDED);
    return stands ? set : Ending.succeeded(message);
  }

  private Ending threw(Throwable error) {
    try {
      log(error);
      return Ending.failed(error.toString());
    } catch (Throwable unprintable) {
      // The attempt must end even if the exception's own methods throw, or memory is short.
      return Ending.failed(error.getClass().getName());
    }
  }

  private void write(String source, String text) {
    String at = Instant.ofEpochMilli(System.currentTimeMillis()).toString();
    for (String line : Text.lines(text, Wire.LINE_BYTES)) {
      output.log(new Wire.LogLine(at, source, line));
    }
  }

  private static Optional<Instant> instant(String text) {
    return Optional.ofNullable(text).map(it -> OffsetDateTime.parse(it).toInstant());
  }
}
