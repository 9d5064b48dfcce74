package io.jetjob;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonParser;
import io.jetjob.Ticket.Kind;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;

/** An engine whose clock, connection and handler threads are all in the test's hands. */
final class Rig implements AutoCloseable {
  static final UUID CLUSTER = new UUID(0, 1);

  final List<Sent> sent = new ArrayList<>();
  final Deque<Runnable> started = new ArrayDeque<>();
  final DataDir dataDir;
  final Engine engine;
  Sender link;
  long now;

  record Sent(String subject, JsonElement json, Ticket ticket) {
    String field(String name) {
      return String.valueOf(json.getAsJsonObject().get(name)).replace("\"", "");
    }
  }

  Rig(Path directory, String instance, int slots, JobHandler handler) {
    this(
        settings(
            instance,
            Map.of(
                Setting.DATA_DIR,
                directory.toString(),
                Setting.CONCURRENCY,
                "" + slots,
                Setting.LOG_LIMIT,
                "1GiB"),
            handler));
  }

  static Settings settings(String instance, Map<Setting, String> given, JobHandler handler) {
    var values = new HashMap<>(given);
    values.putIfAbsent(Setting.NAME, "worker");
    return new Settings(
        new Identity("billing", instance), values, Map.of("h", handler), new JsonArray(), Map.of());
  }

  /** Reads a message from maps and lists. */
  static <T> T message(Class<T> type, Map<String, ?> fields) {
    return Wire.decode(Wire.encode(fields), type);
  }

  Rig(Settings settings) {
    dataDir = new DataDir(settings.dataDir);
    engine = new Engine(settings, dataDir, new TestAdmins(), started::add, () -> now, () -> {});
    engine.inherit(dataDir.open("billing", CLUSTER, settings.instance));
    connect();
  }

  void connect() {
    link =
        (subject, payload, ticket) ->
            sent.add(new Sent(subject, JsonParser.parseString(new String(payload, UTF_8)), ticket));
    engine.connected(link);
    engine.turn();
  }

  void pass(long millis) {
    now += millis;
    engine.turn();
  }

  void receive(Runnable action) {
    engine.receive(link, action);
    engine.turn();
  }

  static Wire.Trigger trigger(String... attempts) {
    var offers = Stream.of(attempts).map(attempt -> offer(attempt, 0)).toList();
    return message(
        Wire.Trigger.class,
        Map.of(
            "start",
            "jetjob.start.billing.0",
            "callback",
            "jetjob.callback.billing.0",
            "offers",
            offers));
  }

  static Wire.Offer offer(String attempt, long rank) {
    return message(Wire.Offer.class, Map.of("attempt", attempt, "handler", "h", "rank", rank));
  }

  /** Returns the ticket of the latest start request. */
  Ticket offer(String... attempts) {
    receive(() -> engine.pulled(trigger(attempts)));
    return last(Kind.START).ticket();
  }

  static Wire.StartReply reply(String attempt, String more) {
    return reply(attempt, more, "billing/j");
  }

  static Wire.StartReply reply(String attempt, String more, String job) {
    String json =
        """
        {"granted": [{"attempt": "%s", "number": 1, "run_id": "%s", "job": "%s",
          "handler": "h", "shard_index": 0, "shard_total": 1, "idempotency_key": "k",
          "fencing_token": 1 %s}], "inputs": ["{\\"extract\\": 3}"]}
        """
            .formatted(attempt, CLUSTER, job, more);
    return Wire.decode(json.getBytes(UTF_8), Wire.StartReply.class);
  }

  void grant(Ticket ticket, String attempt, String more) {
    receive(() -> engine.answered(ticket, reply(attempt, more)));
  }

  void grant(Ticket ticket, String attempt, String more, String job) {
    receive(() -> engine.answered(ticket, reply(attempt, more, job)));
  }

  void runHandler() {
    started.remove().run();
    engine.turn();
  }

  void store(Kind kind) {
    Ticket ticket = last(kind).ticket();
    receive(() -> engine.acknowledged(ticket, true));
  }

  List<Sent> all(Kind kind) {
    return sent.stream().filter(it -> it.ticket().kind == kind).toList();
  }

  Sent last(Kind kind) {
    return all(kind).get(all(kind).size() - 1);
  }

  @Override
  public void close() {
    engine.finish();
    dataDir.finishWriting();
    dataDir.unlock();
  }
}
