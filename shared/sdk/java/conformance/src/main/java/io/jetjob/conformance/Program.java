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
import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.time.Instant;
import java.util.Locale;
import java.util.Objects;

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

    static Params of(JobContext job) {
      return Objects.requireNonNullElseGet(JSON.fromJson(job.params(), Params.class), Params::new);
    }

    boolean mustWait() {
      return waitFor != null && !new File(waitFor).exists();
    }
  }

  private record Tally(int count) {}

  private Program() {}

  public static void main(String[] arguments) {
    try {
      JobExecutor.builder()
          .handler("noop", job -> null)
          .handler("work", Program::work)
          .handler("block", Program::block)
          .run();
    } catch (JetJobException refusal) {
      System.err.println(refusal.getMessage());
      System.exit(1);
    }
  }

  private static String work(JobContext job) throws IOException {
    Params params = Params.of(job);
    write(start(job, params));
    for (int line = 0; params.log != null && line < params.logTimes; line++) {
      job.log(params.log);
    }
    if (params.progress != null) {
      job.progress(params.progress, params.message);
    }
    String end = await(job, params) ? params.end : "fail";
    setOutput(job, params);
    write(event("end", job));
    String message = params.message.repeat(params.messageTimes);
    return switch (end) {
      case "fail" -> throw new JobFailure(message);
      case "give_up" -> throw JobFailure.giveUp(message);
      case "later" -> throw JobFailure.later(Duration.ofMillis(params.afterMs), message);
      case "throw" -> throw new IllegalStateException(message);
      default -> message;
    };
  }

  private static void setOutput(JobContext job, Params params) {
    if (params.sum != null) {
      int count = 1 + (job.itemIndex().isPresent() ? job.item(Tally.class).count() : 0);
      for (String name : params.sum) {
        count += job.input(name, Tally.class).count();
      }
      job.setOutput(new Tally(count));
    } else if (params.outputTimes != null) {
      job.setOutput(params.output.getAsString().repeat(params.outputTimes));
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
        stop.addProperty("reason", job.stopReason().orElseThrow().name().toLowerCase(Locale.ROOT));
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
