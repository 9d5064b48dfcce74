package io.jetjob;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.jetjob.Addresses.Address;
import io.jetjob.internal.VerifyingDataPort;
import io.nats.client.AuthHandler;
import io.nats.client.AuthenticationException;
import io.nats.client.Connection;
import io.nats.client.ConnectionListener.Events;
import io.nats.client.Consumer;
import io.nats.client.Nats;
import io.nats.client.Options;
import io.nats.client.api.ServerInfo;
import java.io.IOException;
import java.security.cert.CertificateException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Makes single connections to NATS, and tells a server that says no from one that is away. */
final class Dialer {
  private static final String OLDEST_SERVER = "2.10.23";
  private static final Duration HANDSHAKE_TIMEOUT = Duration.ofSeconds(3);
  private static final Duration PING_EVERY = Duration.ofSeconds(1);
  private static final int SILENT_PINGS = 5;
  private static final Pattern SEED = Pattern.compile("\\bSU[A-Z2-7]{56}\\b");

  private final ExecutorService threads = Executors.newCachedThreadPool(new Daemons("nats"));
  private final ScheduledExecutorService timer =
      Executors.newSingleThreadScheduledExecutor(new Daemons("nats-timer"));
  private final Map<Setting, String> values;
  private final Servers servers;

  /** The settings that the login comes from, or null. */
  private final String login;

  private final String domain;
  private final boolean isTlsFirst;
  private boolean usesTls;

  /** {@code lost} is counted down when the connection ends. */
  static final class Call {
    final Connection connection;
    final CountDownLatch lost;

    Call(Connection connection, CountDownLatch lost) {
      this.connection = connection;
      this.lost = lost;
    }
  }

  Dialer(Map<Setting, String> values) {
    this.values = values;
    servers = Servers.parse(values.get(Setting.NATS));
    requireBoth(Setting.NATS_USER, Setting.NATS_PASSWORD);
    requireBoth(Setting.NATS_TLS_CERT, Setting.NATS_TLS_KEY);
    List<String> logins = new ArrayList<>();
    if (!servers.login.isEmpty()) {
      logins.add("the credentials in " + Setting.NATS);
    }
    if (values.containsKey(Setting.NATS_USER)) {
      logins.add(Setting.NATS_USER + " with " + Setting.NATS_PASSWORD);
    }
    for (Setting setting :
        Arrays.asList(Setting.NATS_TOKEN, Setting.NATS_CREDS, Setting.NATS_NKEY)) {
      if (values.containsKey(setting)) {
        logins.add(setting.toString());
      }
    }
    if (logins.size() > 1) {
      throw new JetJobException(
          String.join(" and ", logins) + " are different ways to log in to NATS: give only one");
    }
    login = logins.isEmpty() ? null : logins.get(0);
    isTlsFirst =
        Units.isOn(Setting.NATS_TLS_FIRST, values.getOrDefault(Setting.NATS_TLS_FIRST, "false"));
    usesTls =
        isTlsFirst
            || values.containsKey(Setting.NATS_TLS_CA)
            || values.containsKey(Setting.NATS_TLS_CERT);
    domain = values.get(Setting.NATS_DOMAIN);
    if (domain != null && !domain.matches("[\\w-]+")) {
      throw Setting.NATS_DOMAIN.problem(
          "has ASCII letters, digits, - and _, and cannot be " + Text.shown(domain));
    }
  }

  /** A leaf node passes on JetStream's own subjects only under their domain's name. */
  String route(String subject) {
    boolean crosses = domain != null && subject.startsWith("$JS.API.");
    return crosses ? "$JS." + domain + subject.substring("$JS".length()) : subject;
  }

  /** A server with handshake_first waits in silence, and then hangs up. */
  String advice(String why) {
    boolean isSilent = !isTlsFirst && why.matches("(?is).*(time|initial info).*");
    return isSilent ? "; if it has handshake_first, set " + Setting.NATS_TLS_FIRST : "";
  }

  List<String> servers() {
    return servers.urls;
  }

  void close() {
    threads.shutdownNow();
    timer.shutdownNow();
  }

  /**
   * Reads the files anew each time, so that renewed certificates and credentials need no restart.
   *
   * @throws IOException if it is worth trying again, and otherwise JetJobException
   */
  Call connect(Address address, String name, Complaints complaints)
      throws IOException, InterruptedException {
    String server = address.url;
    CountDownLatch lost = new CountDownLatch(1);
    Faults faults = new Faults(complaints, address.certified);
    boolean isTls = usesTls || server.startsWith("tls:");
    Options.Builder options =
        Options.builder()
            .server(server)
            .connectionName(name)
            .noReconnect()
            // Addresses keeps those, so that each is verified like any other.
            .ignoreDiscoveredServers()
            // The default replaces the name by an address, which the certificate does not name.
            .hostnameResolveMode(Options.HostnameResolveMode.HappyEyeballs)
            .dataPortType(VerifyingDataPort.class.getName())
            .connectionTimeout(HANDSHAKE_TIMEOUT)
            .pingInterval(PING_EVERY)
            .maxPingsOut(SILENT_PINGS)
            .discardMessagesWhenOutgoingQueueFull()
            .executor(threads)
            .scheduledExecutor(timer)
            .callbackThreadFactory(new Daemons("nats-events"))
            .errorListener(faults)
            .connectionListener(
                (connection, event) -> {
                  if (event == Events.DISCONNECTED || event == Events.CLOSED) {
                    lost.countDown();
                  }
                });
    addLogin(options);
    if (isTls) {
      options.sslContext(Tls.context(values));
    }
    if (isTlsFirst) {
      options.tlsFirst();
    }
    Connection connection;
    try {
      connection = Nats.connect(options.build());
    } catch (AuthenticationException refused) {
      throw refusedLogin(server);
    } catch (IOException failed) {
      Exception cause = faults.first == null ? failed : faults.first;
      if (!isTls && Text.rootCause(cause).equals("SSL required by server.")) {
        usesTls = true;
        return connect(address, name, complaints);
      }
      checkTls(server, cause);
      throw new IOException(cause);
    }
    faults.isConnected = true;
    return new Call(checked(server, connection), lost);
  }

  private Connection checked(String server, Connection connection) throws InterruptedException {
    ServerInfo info = connection.getServerInfo();
    String problem;
    if (info.isOlderThanVersion(OLDEST_SERVER)) {
      problem =
          String.format(
              "is version %s, which can lose or double writes: upgrade to %s or later",
              Text.shown(info.getVersion()), OLDEST_SERVER);
    } else if (!info.isJetStreamAvailable() && domain == null) {
      problem =
          "has no JetStream: start nats-server with -js, or if it is a leaf node, set "
              + Setting.NATS_DOMAIN
              + " to the hub's JetStream domain";
    } else {
      return connection;
    }
    connection.close();
    throw new JetJobException("NATS at " + server + " " + problem);
  }

  private void addLogin(Options.Builder options) {
    List<String> inUrl = servers.login;
    String token = inUrl.size() == 1 ? inUrl.get(0) : values.get(Setting.NATS_TOKEN);
    if (token != null) {
      options.token(token.toCharArray());
    } else if (inUrl.size() == 2) {
      options.userInfo(inUrl.get(0), inUrl.get(1));
    } else if (values.containsKey(Setting.NATS_USER)) {
      options.userInfo(values.get(Setting.NATS_USER), values.get(Setting.NATS_PASSWORD));
    } else if (values.containsKey(Setting.NATS_CREDS)) {
      options.authHandler(credentials(new SettingFile(Setting.NATS_CREDS, values)));
    } else if (values.containsKey(Setting.NATS_NKEY)) {
      options.authHandler(seed(new SettingFile(Setting.NATS_NKEY, values)));
    }
  }

  private static AuthHandler seed(SettingFile file) {
    Matcher seed = SEED.matcher(file.text());
    try {
      seed.find();
      AuthHandler key = Nats.staticCredentials(null, seed.group().toCharArray());
      key.getID();
      return key;
    } catch (RuntimeException unreadable) {
      throw file.problem("it holds no user's NKey seed");
    }
  }

  private static AuthHandler credentials(SettingFile file) {
    byte[] text = file.text().getBytes(UTF_8);
    try {
      AuthHandler credentials = Nats.staticCredentials(text);
      credentials.getID();
      return credentials;
    } catch (RuntimeException unreadable) {
      // The library's own message may quote the seed.
      throw file.problem("it holds no user JWT and NKey seed");
    }
  }

  private JetJobException refusedLogin(String server) {
    String remedy =
        login != null
            ? "refused the credentials: check " + login
            : String.format(
                "asks for credentials: set %s and %s, %s, %s or %s",
                Setting.NATS_USER,
                Setting.NATS_PASSWORD,
                Setting.NATS_TOKEN,
                Setting.NATS_CREDS,
                Setting.NATS_NKEY);
    return new JetJobException("NATS at " + server + " " + remedy);
  }

  /** A handshake that was merely cut short is worth another try. */
  private static void checkTls(String server, Exception failure) {
    String why = Text.rootCause(failure);
    String remedy = null;
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      if (cause instanceof CertificateException) {
        remedy =
            String.format(
                "the server's certificate must name this host, and %s its authority",
                Setting.NATS_TLS_CA);
      }
    }
    if (why.contains("Received fatal alert")) {
      remedy =
          String.format(
              "set %s and %s to a certificate that the server trusts",
              Setting.NATS_TLS_CERT, Setting.NATS_TLS_KEY);
    } else if (why.contains("Unsupported or unrecognized SSL message")) {
      remedy = "set " + Setting.NATS_TLS_FIRST + " only for a server with handshake_first";
    } else if (why.equals("SSL connection wanted by client.")) {
      why = "the server has no TLS";
      remedy = "turn it on there, or use nats:// and no JETJOB_NATS_TLS_ setting";
    }
    if (remedy != null) {
      throw new JetJobException("TLS with NATS at " + server + " failed (" + why + "): " + remedy);
    }
  }

  private void requireBoth(Setting one, Setting other) {
    if (values.containsKey(one) != values.containsKey(other)) {
      throw values.containsKey(one)
          ? one.problem("needs " + other + " as well")
          : other.problem("needs " + one + " as well");
    }
  }

  /** The client's exception for a failed connection has no cause: that is only reported here. */
  private static final class Faults implements VerifyingDataPort.Listener {
    private final String certified;
    private final Complaints complaints;
    volatile Exception first;
    volatile boolean isConnected;

    Faults(Complaints complaints, String certified) {
      this.complaints = complaints;
      this.certified = certified;
    }

    @Override
    public String certifiedHost() {
      return certified;
    }

    @Override
    public synchronized void exceptionOccurred(Connection connection, Exception fault) {
      first = first == null ? fault : first;
    }

    @Override
    public void errorOccurred(Connection connection, String error) {
      if (isConnected) {
        complaints.warn("server", "NATS reported an error: " + Text.shown(error));
      }
    }

    @Override
    public void slowConsumerDetected(Connection connection, Consumer consumer) {
      complaints.warn("slow", "messages from NATS come faster than they are read: dropping some");
    }
  }
}
