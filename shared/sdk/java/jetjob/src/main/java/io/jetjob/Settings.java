package io.jetjob;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonArray;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.Collections;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;

/** An executor's settings, checked. */
final class Settings extends Identity {
  private static final int MOST_SLOTS = 10_000;
  private static final int LABEL_BYTES = 255;

  /** With 20,000 held attempts, this keeps a heartbeat under 1 MiB. */
  private static final int HANDLER_LIST_BYTES = 64 * 1024;

  private static final int MOST_JOBS = 200;
  private static final int JOB_LIST_BYTES = 128 * 1024;

  final String name;
  final Path dataDir;
  final int slots;
  final long graceMs;
  final long logLimit;
  final Map<String, String> labels;
  final boolean reserved;
  final Map<String, JobHandler> handlers;

  /** The definitions of the jobs that the program declares. */
  final JsonArray jobs;

  Settings(
      Identity identity,
      Map<Setting, String> values,
      Map<String, JobHandler> handlers,
      JsonArray jobs,
      Map<String, String> variables) {
    super(identity.app, identity.instance);
    name = values.containsKey(Setting.NAME) ? values.get(Setting.NAME) : hostName();
    checkLabel(Setting.NAME.toString(), name);
    handlers.keySet().forEach(handler -> checkLabel("a handler's name", handler));
    if (handlers.keySet().stream().mapToInt(Text::jsonBytes).sum() > HANDLER_LIST_BYTES) {
      throw new JetJobException(
          "the handlers' names together exceed " + HANDLER_LIST_BYTES + " bytes");
    }
    labels = Labels.parse(values.getOrDefault(Setting.LABELS, ""));
    reserved = Units.isOn(Setting.RESERVED, values.getOrDefault(Setting.RESERVED, "false"));
    if (reserved && labels.isEmpty()) {
      throw Setting.RESERVED.problem("needs at least one label in " + Setting.LABELS);
    }
    if (jobs.size() > MOST_JOBS || Text.bytes(jobs.toString()) > JOB_LIST_BYTES) {
      throw new JetJobException(
          "an executor declares at most " + MOST_JOBS + " jobs, of 128 KiB in all");
    }
    String given = values.get(Setting.DATA_DIR);
    dataDir = given == null ? defaultDataDir(app, name, variables) : path(Setting.DATA_DIR, given);
    slots =
        Units.count(
            Setting.CONCURRENCY, values.getOrDefault(Setting.CONCURRENCY, "64"), MOST_SLOTS);
    graceMs = Units.millis(Setting.GRACE, values.getOrDefault(Setting.GRACE, "30s"));
    logLimit = Units.bytes(Setting.LOG_LIMIT, values.getOrDefault(Setting.LOG_LIMIT, "16MiB"));
    this.handlers = Collections.unmodifiableMap(new TreeMap<>(handlers));
    this.jobs = jobs.deepCopy();
  }

  static Path path(Setting setting, String text) {
    try {
      return Paths.get(text);
    } catch (InvalidPathException cause) {
      throw setting.problem("is not a path: " + Text.shown(cause.getMessage()));
    }
  }

  private static void checkLabel(String what, String label) {
    if (Text.strip(label).isEmpty()) {
      throw new JetJobException(what + " must not be empty");
    }
    if (Text.bytes(label) > LABEL_BYTES) {
      throw new JetJobException(
          what + " has at most " + LABEL_BYTES + " bytes, and this has " + Text.bytes(label));
    }
    if (label.chars().anyMatch(Character::isISOControl)) {
      throw new JetJobException(what + " must not have control characters: " + Text.shown(label));
    }
  }

  private static String hostName() {
    try {
      return InetAddress.getLocalHost().getHostName();
    } catch (UnknownHostException cause) {
      throw Setting.NAME.problem(
          "must be set, since the host's name does not resolve: " + cause.getMessage());
    }
  }

  private static Path defaultDataDir(String app, String name, Map<String, String> variables) {
    Path state = path(Setting.DATA_DIR, variables.getOrDefault("XDG_STATE_HOME", ""));
    if (!state.isAbsolute()) {
      String home = variables.getOrDefault("HOME", System.getProperty("user.home"));
      state = path(Setting.DATA_DIR, home).resolve(".local/state");
    }
    if (!state.isAbsolute()) {
      throw Setting.DATA_DIR.problem("must be set, since this user has no home directory");
    }
    return state.resolve("jetjob/executors").resolve(app).resolve(folderName(name));
  }

  /** A name is any text. One that is not plain gets a hash, so that it stays one folder. */
  private static String folderName(String name) {
    String plain = Text.head(name.replaceAll("\\P{Alnum}", "-"), 40);
    return Text.isName(name) ? name : plain + "." + UUID.nameUUIDFromBytes(name.getBytes(UTF_8));
  }
}
