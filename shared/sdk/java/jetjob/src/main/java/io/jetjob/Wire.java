package io.jetjob;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.google.gson.FieldNamingPolicy;
import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.UUID;

/** The messages of docs/protocol.md. A null is left out when writing. */
final class Wire {
  static final int FORMAT = 1;
  static final String SDK = "java/0.1.0";
  static final int LIST_ITEMS = 1000;
  static final int LIST_BYTES = 256 * 1024;
  static final int LINE_BYTES = 16 * 1024;
  static final int OUTPUT_BYTES = 64 * 1024;

  /** The most time that a handler is given to stop. */
  static final long STOP_WITHIN_MS = 5000;

  private static final Gson JSON =
      new GsonBuilder()
          .setFieldNamingPolicy(FieldNamingPolicy.LOWER_CASE_WITH_UNDERSCORES)
          .disableHtmlEscaping()
          .create();

  private Wire() {}

  static byte[] encode(Object message) {
    return JSON.toJson(message).getBytes(UTF_8);
  }

  /** Throws a RuntimeException for anything that is not such a message. */
  static <T> T decode(byte[] json, Class<T> type) {
    return requireNonNull(JSON.fromJson(new String(json, UTF_8), type), "it is empty");
  }

  private static <T> List<T> orEmpty(List<T> list) {
    return list == null ? List.of() : List.copyOf(list);
  }

  record Cluster(int format, UUID id) {}

  record Directive(Trigger trigger, List<Cancel> cancel, Boolean drain) {
    Directive {
      cancel = orEmpty(cancel);
    }
  }

  record Trigger(String start, String callback, List<Offer> offers) {
    Trigger {
      requireNonNull(start, "start is missing");
      requireNonNull(callback, "callback is missing");
      offers = orEmpty(offers);
    }
  }

  record Offer(String attempt, String handler, long rank) {
    Offer {
      requireNonNull(attempt, "attempt is missing");
      requireNonNull(handler, "handler is missing");
    }
  }

  record Cancel(String attempt, boolean timedOut) {}

  record StartRequest(
      String executor,
      String name,
      long nonce,
      int free,
      List<String> start,
      List<String> handBack) {}

  record StartReply(List<Grant> granted, List<String> refused, List<String> inputs) {
    StartReply {
      granted = orEmpty(granted);
      refused = orEmpty(refused);
      inputs = orEmpty(inputs);
    }

    /** Null for a plain job, and for a step whose inputs are missing. */
    String inputsOf(Grant grant) {
      Step step = grant.step();
      boolean hasThem = step != null && step.inputs() >= 0 && step.inputs() < inputs.size();
      return hasThem ? inputs.get(step.inputs()) : null;
    }
  }

  record Grant(
      String attempt,
      int number,
      UUID runId,
      String job,
      String handler,
      Script script,
      String params,
      String scheduledAt,
      String scheduledLocal,
      String tz,
      int shardIndex,
      int shardTotal,
      String idempotencyKey,
      long fencingToken,
      Long timeoutMs,
      Long leaseMs,
      Parent parent,
      Step step) {
    Grant {
      requireNonNull(runId, "run_id is missing");
      requireNonNull(job, "job is missing");
      requireNonNull(handler, "handler is missing");
      requireNonNull(idempotencyKey, "idempotency_key is missing");
      params = requireNonNullElse(params, "");
    }

    /** Without its app. */
    String jobName() {
      return job.substring(job.indexOf('/') + 1);
    }
  }

  record Step(String name, int inputs, String item, Integer itemIndex) {
    Step {
      requireNonNull(name, "the step's name is missing");
    }
  }

  record Script(String language, String source) {}

  record Parent(String job, UUID runId, String scheduledAt, String result, int depth) {}

  record Callback(String executor, List<Report> results) {}

  record Report(
      String attempt,
      long nonce,
      String outcome,
      String message,
      Long afterMs,
      Boolean shardIgnored,
      String output,
      Integer outputBytes) {}

  record Heartbeat(
      int format,
      String name,
      String state,
      Collection<String> handlers,
      boolean steps,
      Map<String, String> labels,
      Boolean reserved,
      int slots,
      int free,
      long nonce,
      List<String> holding,
      List<List<Object>> progress,
      List<String> replaces,
      Long graceMs,
      String sdk) {}

  record Progress(int percent, String message) {}

  record LogChunk(
      UUID runId,
      String step,
      Integer item,
      int shard,
      int attempt,
      long offset,
      List<LogLine> lines) {}

  record LogLine(String at, String source, String text) {}

  record Pull(int batch, long expires) {}

  record PublishAck(long seq, ApiError error) {}

  record ApiError(String description) {}
}
