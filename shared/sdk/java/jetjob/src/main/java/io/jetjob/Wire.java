package io.jetjob;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.google.gson.FieldNamingPolicy;
import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonArray;
import com.google.gson.TypeAdapter;
import com.google.gson.TypeAdapterFactory;
import com.google.gson.reflect.TypeToken;
import com.google.gson.stream.JsonReader;
import com.google.gson.stream.JsonWriter;
import java.io.IOException;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.UUID;

/** The messages of docs/protocol.md. A null is left out when writing. */
final class Wire {
  static final int FORMAT = 1;
  static final String SDK = "java/0.1.0";
  static final int LIST_ITEMS = 1000;
  static final int LIST_BYTES = 96 * 1024;
  static final int LINE_BYTES = 16 * 1024;
  static final int OUTPUT_BYTES = 64 * 1024;

  /** The most time that a handler is given to stop. */
  static final long STOP_WITHIN_MS = 5000;

  private static final Gson JSON =
      new GsonBuilder()
          .setFieldNamingPolicy(FieldNamingPolicy.LOWER_CASE_WITH_UNDERSCORES)
          .registerTypeAdapterFactory(new Checking())
          .disableHtmlEscaping()
          .create();

  private Wire() {}

  static byte[] encode(Object message) {
    return json(message).getBytes(UTF_8);
  }

  static String json(Object message) {
    return JSON.toJson(message);
  }

  /** Throws a RuntimeException for anything that is not such a message. */
  static <T> T decode(byte[] json, Class<T> type) {
    return requireNonNull(JSON.fromJson(new String(json, UTF_8), type), "it is empty");
  }

  /** A message that has fields which it cannot do without, or which have defaults. */
  interface Checked {
    /** Called once it is read. */
    void check();
  }

  private static final class Checking implements TypeAdapterFactory {
    @Override
    public <T> TypeAdapter<T> create(Gson gson, TypeToken<T> type) {
      if (!Checked.class.isAssignableFrom(type.getRawType())) {
        return null;
      }
      TypeAdapter<T> plain = gson.getDelegateAdapter(this, type);
      return new TypeAdapter<T>() {
        @Override
        public void write(JsonWriter out, T message) throws IOException {
          plain.write(out, message);
        }

        @Override
        public T read(JsonReader in) throws IOException {
          T message = plain.read(in);
          if (message != null) {
            ((Checked) message).check();
          }
          return message;
        }
      };
    }
  }

  static <T> List<T> orEmpty(List<T> list) {
    if (list == null) {
      return Collections.emptyList();
    }
    list.forEach(item -> requireNonNull(item, "a list holds null"));
    return list;
  }

  static final class Cluster {
    int format;
    UUID id;
  }

  static final class Directive implements Checked {
    Trigger trigger;
    List<Cancel> cancel;
    Boolean drain;

    @Override
    public void check() {
      cancel = orEmpty(cancel);
    }
  }

  static final class Trigger implements Checked {
    String start;
    String callback;
    List<Offer> offers;

    @Override
    public void check() {
      requireNonNull(start, "start is missing");
      requireNonNull(callback, "callback is missing");
      offers = orEmpty(offers);
    }
  }

  static final class Offer implements Checked {
    String attempt;
    String handler;
    long rank;

    @Override
    public void check() {
      requireNonNull(attempt, "attempt is missing");
      requireNonNull(handler, "handler is missing");
    }
  }

  static final class Cancel {
    String attempt;
    boolean timedOut;
  }

  static final class StartRequest {
    final String executor;
    final String name;
    final long nonce;
    final int free;
    final List<String> start;
    final List<String> handBack;

    StartRequest(
        String executor,
        String name,
        long nonce,
        int free,
        List<String> start,
        List<String> handBack) {
      this.executor = executor;
      this.name = name;
      this.nonce = nonce;
      this.free = free;
      this.start = start;
      this.handBack = handBack;
    }
  }

  static final class StartReply implements Checked {
    List<Grant> granted;
    List<String> refused;
    List<String> inputs;

    @Override
    public void check() {
      granted = orEmpty(granted);
      refused = orEmpty(refused);
      inputs = orEmpty(inputs);
    }

    /** Null for a plain job, and for a step whose inputs are missing. */
    String inputsOf(Grant grant) {
      Step step = grant.step;
      boolean hasThem = step != null && step.inputs >= 0 && step.inputs < inputs.size();
      return hasThem ? inputs.get(step.inputs) : null;
    }
  }

  static final class Grant implements Checked {
    String attempt;
    int number;
    UUID runId;
    String job;
    String handler;
    Script script;
    String params;
    String scheduledAt;
    String scheduledLocal;
    String tz;
    int shardIndex;
    int shardTotal;
    String idempotencyKey;
    long fencingToken;
    Long timeoutMs;
    Long leaseMs;
    Parent parent;
    Step step;
    String task;
    String checkpoint;
    String traceparent;

    @Override
    public void check() {
      requireNonNull(runId, "run_id is missing");
      requireNonNull(job, "job is missing");
      requireNonNull(handler, "handler is missing");
      requireNonNull(idempotencyKey, "idempotency_key is missing");
      params = params == null ? "" : params;
    }

    /** Without its app. */
    String jobName() {
      return job.substring(job.indexOf('/') + 1);
    }
  }

  static final class Step implements Checked {
    String name;
    int inputs;
    String item;
    Integer itemIndex;

    @Override
    public void check() {
      requireNonNull(name, "the step's name is missing");
    }
  }

  static final class Script {
    String language;
    String source;
  }

  static final class Parent {
    String job;
    UUID runId;
    String scheduledAt;
    String result;
    int depth;
  }

  static final class Callback {
    final String executor;
    final List<Report> results;

    Callback(String executor, List<Report> results) {
      this.executor = executor;
      this.results = results;
    }
  }

  static final class Report {
    String attempt;
    long nonce;
    String outcome;
    String message;
    Long afterMs;
    Boolean shardIgnored;
    String output;
    Integer outputBytes;

    static Report of(String attempt, long nonce, String outcome) {
      Report report = new Report();
      report.attempt = attempt;
      report.nonce = nonce;
      report.outcome = outcome;
      return report;
    }
  }

  static final class Heartbeat {
    int format;
    String name;
    String state;
    Collection<String> handlers;
    boolean steps;
    Map<String, String> labels;
    Boolean reserved;
    JsonArray jobs;
    int slots;
    int free;
    long nonce;
    List<String> holding;
    List<List<Object>> progress;
    List<String> replaces;
    Long graceMs;
    String sdk;
  }

  static final class Progress {
    final int percent;
    final String message;

    Progress(int percent, String message) {
      this.percent = percent;
      this.message = message;
    }
  }

  static final class LogChunk {
    final UUID runId;
    final String step;
    final Integer item;
    final int shard;
    final int attempt;
    final long offset;
    final List<LogLine> lines;

    LogChunk(
        UUID runId,
        String step,
        Integer item,
        int shard,
        int attempt,
        long offset,
        List<LogLine> lines) {
      this.runId = runId;
      this.step = step;
      this.item = item;
      this.shard = shard;
      this.attempt = attempt;
      this.offset = offset;
      this.lines = lines;
    }
  }

  static final class LogLine {
    final String at;
    final String source;
    final String text;

    LogLine(String at, String source, String text) {
      this.at = at;
      this.source = source;
      this.text = text;
    }
  }

  static final class Pull {
    final int batch;
    final long expires;

    Pull(int batch, long expires) {
      this.batch = batch;
      this.expires = expires;
    }
  }

  static final class PublishAck {
    long seq;
    ApiError error;
  }

  static final class ApiError {
    String description;
  }
}
