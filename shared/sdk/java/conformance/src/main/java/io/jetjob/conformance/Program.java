package io.jetjob.conformance;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.format.DateTimeFormatter.ISO_OFFSET_DATE_TIME;

import com.google.gson.FieldNamingPolicy;
import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import io.jetjob.JetJobException;
import io.jetjob.JobContext;
import io.jetjob.JobExecutor;
import io.jetjob.JobFailure;
import io.jetjob.JobOptions;
import io.jetjob.NewTask;
import io.jetjob.RequestException;
import io.jetjob.Task;
import io.jetjob.Tasks;
import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;

/** The program that shared/sdk/conformance/README.md describes. */
public final class Program {
  private static final Gson JSON =
      new GsonBuilder()
          .setFieldNamingPolicy(FieldNamingPolicy.LOWER_CASE_WITH_UNDERSCORES)
          .create();

  private static final class Params {
    String log;
    int logTimes = 1;
    Integer progress;
    String message = "";
    int messageTimes = 1;
    String waitFor;
    boolean stubborn;
    boolean ignoreShard;
    String end = "succeed";
    long afterMs;
    String[] sum;
    JsonElement output;
    Integer outputTimes;
    boolean outputNan;
    String checkpoint;
    Call[] tasks = {};

    static Params of(JobContext job) {
      Params params = JSON.fromJson(job.params(), Params.class);
      return params == null ? new Params() : params;
    }

    boolean mustWait() {
      return waitFor != null && !new File(waitFor).exists();
    }
  }

  private static final class Tally {
    int count;
  }

  private static final class Call {
    String call;
    String job;
    String key;
    long afterMs;
    String params;
    int count;
  }

  private static final class Declared {
    String name;
    String cron;
    String tz;
    String every;
    Integer retries;
    String params;

    JobOptions options() {
      JobOptions options = JobOptions.job(name);
      Optional.ofNullable(cron).ifPresent(options::cron);
      Optional.ofNullable(tz).ifPresent(options::tz);
      Optional.ofNullable(every).ifPresent(text -> options.set("schedule.every", text));
      Optional.ofNullable(retries).ifPresent(options::retries);
      Optional.ofNullable(params).ifPresent(options::params);
      return options;
    }
  }

  private Program() {}

  public static void main(String[] arguments) {
    try {
      JobExecutor.builder()
          .handler("noop", job -> null)
          .handler("work", Program::work, declaredJobs())
          .handler("block", Program::block)
          .run();
    } catch (JetJobException refusal) {
      System.err.println(refusal.getMessage());
      System.exit(1);
    }
  }

  private static JobOptions[] declaredJobs() {
    Declared[] jobs =
        JSON.fromJson(System.getenv().getOrDefault("CONFORMANCE_JOBS", "[]"), Declared[].class);
    return Stream.of(jobs).map(Declared::options).toArray(JobOptions[]::new);
  }

  private static String work(JobContext job) throws IOException {
    Params params = Params.of(job);
    write(start(job, params));
    if (params.checkpoint != null) {
      job.saveCheckpoint(params.checkpoint);
      write(event("saved", job));
    }
    for (Call call : params.tasks) {
      JsonObject evidence = event("task", job);
      try {
        evidence.addProperty("answer", answer(job.tasks(), call));
      } catch (RequestException refusal) {
        evidence.addProperty("answer", refusal.code());
      }
      write(evidence);
    }
    for (int line = 0; params.log != null && line < params.logTimes; line++) {
      job.log(params.log);
    }
    if (params.progress != null) {
      job.progress(params.progress, params.message);
    }
    String end = await(job, params) ? params.end : "fail";
    setOutput(job, params);
    write(event("end", job));
    String message = repeat(params.message, params.messageTimes);
    switch (end) {
      case "fail":
        throw new JobFailure(message);
      case "give_up":
        throw JobFailure.giveUp(message);
      case "later":
        throw JobFailure.later(Duration.ofMillis(params.afterMs), message);
      case "throw":
        throw new IllegalStateException(message);
      default:
        return message;
    }
  }

  private static String answer(Tasks tasks, Call call) {
    Duration after = Duration.ofMillis(call.afterMs);
    switch (call.call) {
      case "set":
        return status(tasks.schedule(call.job, NewTask.after(call.key, after).params(call.params)));
      case "set_many":
        Stream<NewTask> many =
            IntStream.range(0, call.count).mapToObj(n -> NewTask.after("many-" + n, after));
        return pending(tasks.scheduleAll(call.job, many::iterator));
      case "cancel":
        return status(tasks.cancel(call.job, call.key));
      case "read":
        return status(tasks.get(call.job, call.key));
      default:
        return pending(tasks.list(call.job));
    }
  }

  private static String status(Task task) {
    return task.status().name().toLowerCase(Locale.ROOT);
  }

  private static String pending(Iterable<Task> tasks) {
    Stream<Task> all = StreamSupport.stream(tasks.spliterator(), false);
    return Long.toString(all.filter(task -> task.status() == Task.Status.PENDING).count());
  }

  private static String repeat(String text, int times) {
    return String.join("", Collections.nCopies(times, text));
  }

  private static void setOutput(JobContext job, Params params) {
    if (params.sum != null) {
      int count = 1 + (job.itemIndex().isPresent() ? job.item(Tally.class).count : 0);
      for (String name : params.sum) {
        count += job.input(name, Tally.class).count;
      }
      Tally sum = new Tally();
      sum.count = count;
      job.setOutput(sum);
    } else if (params.outputTimes != null) {
      job.setOutput(repeat(params.output.getAsString(), params.outputTimes));
    } else if (params.output != null) {
      job.setOutput(params.output);
    } else if (params.outputNan) {
      job.setOutput(new double[] {Double.NaN});
    }
  }

  /** Returns false if it gave the wait up. Only the interrupt tells it to stop. */
  private static boolean await(JobContext job, Params params) throws IOException {
    boolean hasHeard = false;
    while (params.mustWait()) {
      if (isInterruptedInSleep() && !hasHeard) {
        hasHeard = true;
        JsonObject stop = event("stop", job);
        stop.addProperty("reason", job.stopReason().get().name().toLowerCase(Locale.ROOT));
        write(stop);
        if (!params.stubborn) {
          return false;
        }
      }
    }
    return true;
  }

  private static String block(JobContext job) throws IOException {
    Params params = Params.of(job);
    write(start(job, params));
    while (params.mustWait()) {
      isInterruptedInSleep();
    }
    write(event("end", job));
    return null;
  }

  private static boolean isInterruptedInSleep() {
    try {
      Thread.sleep(20);
      return false;
    } catch (InterruptedException askedToStop) {
      return true;
    }
  }

  private static JsonObject start(JobContext job, Params params) {
    JsonObject start = event("start", job);
    start.addProperty("job", job.job());
    start.addProperty("params", job.params());
    start.addProperty("scheduled_at", job.scheduledAt().map(Instant::toString).orElse(null));
    start.addProperty(
        "scheduled_local", job.scheduledLocal().map(ISO_OFFSET_DATE_TIME::format).orElse(null));
    start.addProperty("tz", job.tz().orElse(null));
    start.addProperty("idempotency_key", job.idempotencyKey());
    start.addProperty("fencing_token", job.fencingToken());
    start.addProperty("parent_result", job.parent().map(JobContext.Parent::result).orElse(null));
    start.addProperty("task", job.task().orElse(null));
    start.addProperty("checkpoint", job.checkpoint().orElse(null));
    start.addProperty("traceparent", job.traceparent().orElse(null));
    if (job.step().isPresent()) {
      start.addProperty("step", job.step().get());
      start.add("inputs", job.inputs(JsonObject.class));
    }
    if (job.itemIndex().isPresent()) {
      start.add("item", job.item(JsonElement.class));
      start.addProperty("item_index", job.itemIndex().getAsInt());
    }
    if (!params.ignoreShard) {
      start.addProperty("shard_index", job.shardIndex());
      start.addProperty("shard_total", job.shardTotal());
    }
    return start;
  }

  private static JsonObject event(String name, JobContext job) {
    JsonObject event = new JsonObject();
    event.addProperty("event", name);
    event.addProperty("run_id", job.runId().toString());
    event.addProperty("attempt", job.attempt());
    event.addProperty("executor", job.executorName());
    return event;
  }

  private static void write(JsonObject evidence) throws IOException {
    try (OutputStream file = new FileOutputStream(System.getenv("CONFORMANCE_EVIDENCE"), true)) {
      file.write((evidence + "\n").getBytes(UTF_8));
    }
  }
}
