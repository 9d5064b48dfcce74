package io.jetjob;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.Collections;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;

/** An executor's settings, checked. */
record Settings(
    String app,
    String instance,
    String name,
    Path dataDir,
    int slots,
    long graceMs,
    long logLimit,
    Map<String, String> labels,
    boolean reserved,
    Map<String, JobHandler> handlers) {
  private static final int MOST_SLOTS = 10_000;
  private static final int LABEL_BYTES = 255;

  /** With 20,000 held attempts, this keeps a heartbeat under 1 MiB. */
  private static final int HANDLER_LIST_BYTES = 64 * 1024;

  static Settings check(
      Map<Setting, String> values,
      Map<String, JobHandler> handlers,
      Map<String, String> variables) {
    String app = values.get(Setting.APP);
    if (app == null) {
      throw Setting.APP.problem("is not set: name the app whose jobs this executor runs");
    }
    if (!Text.isName(app)) {
      throw Setting.APP.problem(
          "must be 1 to 64 ASCII letters, digits, - and _, and is " + Text.shown(app));
    }
    String name = values.containsKey(Setting.NAME) ? values.get(Setting.NAME) : hostName();
    checkLabel(Setting.NAME.toString(), name);
    handlers.keySet().forEach(handler -> checkLabel("a handler's name", handler));
    if (handlers.keySet().stream().mapToInt(Text::jsonBytes).sum() > HANDLER_LIST_BYTES) {
      throw new JetJobException(
          "the handlers' names together exceed " + HANDLER_LIST_BYTES + " bytes");
    }
    Map<String, String> labels = Labels.parse(values.getOrDefault(Setting.LABELS, ""));
    boolean reserved = Units.isOn(Setting.RESERVED, values.getOrDefault(Setting.RESERVED, "false"));
    if (reserved && labels.isEmpty()) {
      throw Setting.RESERVED.problem("needs at least one label in " + Setting.LABELS);
    }
    String dataDir = values.get(Setting.DATA_DIR);
    return new Settings(
        app,
        UUID.randomUUID().toString().replace("-", "").substring(12),
        name,
        dataDir == null ? defaultDataDir(app, name, variables) : path(Setting.DATA_DIR, dataDir),
        Units.count(
            Setting.CONCURRENCY, values.getOrDefault(Setting.CONCURRENCY, "64"), MOST_SLOTS),
        Units.millis(Setting.GRACE, values.getOrDefault(Setting.GRACE, "30s")),
        Units.bytes(Setting.LOG_LIMIT, values.getOrDefault(Setting.LOG_LIMIT, "16MiB")),
        labels,
        reserved,
        Collections.unmodifiableMap(new TreeMap<>(handlers)));
  }

  static Path path(Setting setting, String text) {
    try {
      return Path.of(text);
    } catch (InvalidPathException cause) {
      throw setting.problem("is not a path: " + Text.shown(cause.getMessage()));
    }
  }

  /** This instance's subject of a kind, such as {@code jetjob.heartbeat.APP.INSTANCE}. */
  String subject(String kind) {
    return "jetjob." + kind + "." + app + "." + instance;
  }

  private static void checkLabel(String what, String label) {
    if (label.isBlank()) {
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
