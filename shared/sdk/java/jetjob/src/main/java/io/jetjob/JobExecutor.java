package io.jetjob;

import static java.util.Objects.requireNonNull;

import com.google.gson.JsonArray;
import java.nio.file.Path;
import java.time.Duration;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Predicate;

/** Runs an app's handlers when admins offer work. It dials NATS and opens no port. */
public final class JobExecutor implements AutoCloseable {
  private final Driver driver;

  /** What an executor is doing. */
  public enum State {
    /** Waiting for NATS or for an admin. */
    CONNECTING,
    ONLINE,
    /** Finishing what it holds, and taking nothing new. */
    DRAINING,
    STOPPED
  }

  /** An executor at one instant. */
  public static final class Status extends Value {
    private final State state;
    private final int running;
    private final int unsentResults;
    private final String problem;

    public Status(State state, int running, int unsentResults, String problem) {
      this.state = state;
      this.running = running;
      this.unsentResults = unsentResults;
      this.problem = problem;
    }

    public State state() {
      return state;
    }

    public int running() {
      return running;
    }

    public int unsentResults() {
      return unsentResults;
    }

    /** Why it is connecting or has failed, or else empty. */
    public String problem() {
      return problem;
    }

    @Override
    Object[] parts() {
      return new Object[] {
        "state", state, "running", running, "unsentResults", unsentResults, "problem", problem
      };
    }
  }

  private JobExecutor(Driver driver) {
    this.driver = driver;
  }

  /** An executor of the app that {@code JETJOB_APP} names. */
  public static Builder builder() {
    return new Builder();
  }

  public static Builder builder(String app) {
    return new Builder().set(Setting.APP, app);
  }

  public Status status() {
    Engine engine = driver.engine();
    return new Status(state(engine), engine.running(), engine.unsentResults(), driver.problem());
  }

  /** Uses the executor's connection, so it works until the executor has stopped. */
  public Tasks tasks() {
    return new Tasks(driver.admins());
  }

  private State state(Engine engine) {
    if (driver.hasEnded()) {
      return State.STOPPED;
    }
    if (!engine.isConnected()) {
      return State.CONNECTING;
    }
    return engine.isTaking() ? State.ONLINE : State.DRAINING;
  }

  /**
   * Takes nothing new, lets handlers finish within the grace period, interrupts the rest, reports,
   * and returns when all that is done.
   *
   * @throws JetJobException if a result is neither in NATS nor on the disk, or it had failed before
   */
  @Override
  public void close() {
    driver.requestShutdown();
    driver.awaitEnd();
  }

  /** A setting that is not given here comes from its {@code JETJOB_} variable. */
  public static final class Builder {
    private final Map<Setting, String> given = new EnumMap<>(Setting.class);
    private final Map<String, JobHandler> handlers = new HashMap<>();
    private final JsonArray jobs = new JsonArray();
    private Map<String, String> variables = System.getenv();

    private Builder() {}

    public Builder handler(String name, JobHandler handler) {
      if (handlers.putIfAbsent(requireNonNull(name), requireNonNull(handler)) != null) {
        throw new JetJobException("the handler " + Text.shown(name) + " is registered twice");
      }
      return this;
    }

    /** Adds a handler, and declares jobs for it. Deploying the program creates or updates them. */
    public Builder handler(String name, JobHandler handler, JobOptions... declared) {
      handler(name, handler);
      for (JobOptions job : declared) {
        jobs.add(job.definition(name));
      }
      return this;
    }

    /** The NATS servers, as {@code URL[,URL]}. {@code tls://} insists on TLS. */
    public Builder nats(String urls) {
      return set(Setting.NATS, urls);
    }

    public Builder natsUser(String user, String password) {
      return set(Setting.NATS_USER, user).set(Setting.NATS_PASSWORD, password);
    }

    public Builder natsToken(String token) {
      return set(Setting.NATS_TOKEN, token);
    }

    /** A file with a user JWT and an NKey seed. */
    public Builder natsCreds(Path file) {
      return set(Setting.NATS_CREDS, file);
    }

    /** A file with a user's NKey seed. */
    public Builder natsNkey(Path file) {
      return set(Setting.NATS_NKEY, file);
    }

    /** The JetStream domain that holds jetjob's streams, when NATS is a leaf node outside it. */
    public Builder natsDomain(String domain) {
      return set(Setting.NATS_DOMAIN, domain);
    }

    /** Begins with the TLS handshake, for a server that has {@code handshake_first}. */
    public Builder natsTlsFirst(boolean isFirst) {
      return set(Setting.NATS_TLS_FIRST, isFirst);
    }

    /** Insists on TLS, and trusts these certificates (PEM) in place of the JVM's. */
    public Builder natsTlsCa(Path file) {
      return set(Setting.NATS_TLS_CA, file);
    }

    /** Insists on TLS, and shows NATS this client certificate (PEM). */
    public Builder natsTlsCert(Path certificate, Path key) {
      return set(Setting.NATS_TLS_CERT, certificate).set(Setting.NATS_TLS_KEY, key);
    }

    /** A label for people. The default is the host's name. */
    public Builder name(String name) {
      return set(Setting.NAME, name);
    }

    /** Where results wait while NATS is away. One executor uses it at a time. */
    public Builder dataDir(Path directory) {
      return set(Setting.DATA_DIR, directory);
    }

    /** How many handlers run at once, from 1 to 10,000. The default is 64. */
    public Builder concurrency(int slots) {
      return set(Setting.CONCURRENCY, slots);
    }

    /** How long handlers may go on at shutdown before they are interrupted. The default is 30 s. */
    public Builder grace(Duration grace) {
      return set(Setting.GRACE, Units.text(grace));
    }

    /** The size at which an attempt's log is cut. The default is 16 MiB. */
    public Builder logLimit(long bytes) {
      return set(Setting.LOG_LIMIT, bytes);
    }

    /** Adds a label that work can ask for, up to 20. These replace {@code JETJOB_LABELS}. */
    public Builder label(String name, String value) {
      Labels.check(Text.strip(name), Text.strip(value));
      given.merge(Setting.LABELS, name + "=" + value, (earlier, label) -> earlier + "," + label);
      return this;
    }

    /** Whether it takes only work that names all of its labels. The default is false. */
    public Builder reserved(boolean reserved) {
      return set(Setting.RESERVED, reserved);
    }

    /** Takes the variables from this map in place of the process's environment. */
    public Builder environment(Map<String, String> environment) {
      variables = new HashMap<>(environment);
      return this;
    }

    /**
     * Starts the executor on threads of its own, and returns after its first try to reach NATS. It
     * waits for NATS and for an admin as long as it takes, and a later refusal is only logged.
     *
     * @throws JetJobException if a setting or a declared job is wrong, or NATS refuses the
     *     connection
     */
    public JobExecutor start() {
      Driver driver = driver();
      driver.startInBackground();
      return new JobExecutor(driver);
    }

    /**
     * Works until the JVM shuts down, as on SIGTERM or SIGINT, and holds that up while it drains.
     *
     * @throws JetJobException if a setting or a declared job is wrong, or NATS refuses the
     *     connection
     */
    public void run() {
      Driver driver = driver();
      Runtime.getRuntime().addShutdownHook(new Thread(driver::shutDownQuietly, "jetjob-shutdown"));
      driver.start();
      driver.awaitEnd();
    }

    /**
     * A client for tasks that is no executor. Of the settings it uses only the app and those of
     * NATS.
     *
     * @throws JetJobException if one of those is wrong
     */
    public TaskClient taskClient() {
      Map<Setting, String> values =
          values(setting -> setting == Setting.APP || setting.name().startsWith("NATS"));
      return new TaskClient(Identity.of(values), new Dialer(values));
    }

    private Driver driver() {
      Map<Setting, String> values = values(setting -> true);
      return new Driver(
          new Settings(Identity.of(values), values, handlers, jobs, variables), new Dialer(values));
    }

    private Map<Setting, String> values(Predicate<Setting> isUsed) {
      Map<Setting, String> values = new EnumMap<>(Setting.class);
      for (Setting setting : Setting.values()) {
        String value = given.getOrDefault(setting, variables.get(setting.variable()));
        if (value == null || !isUsed.test(setting)) {
          continue;
        }
        // An unset shell variable must not turn off TLS or a login unnoticed.
        if (value.isEmpty() && setting != Setting.LABELS) {
          throw setting.problem("is empty: give it a value or leave it out");
        }
        if (value.indexOf(0xfffd) >= 0) {
          throw setting.problem("has characters that this locale cannot read: set LC_ALL=C.UTF-8");
        }
        values.put(setting, value);
      }
      return values;
    }

    private Builder set(Setting setting, Object value) {
      given.put(setting, requireNonNull(value, setting::toString).toString());
      return this;
    }
  }
}
