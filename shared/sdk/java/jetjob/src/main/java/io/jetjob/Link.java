package io.jetjob;

import static io.jetjob.SdkLog.LOG;

import io.nats.client.Connection;
import io.nats.client.Message;
import io.nats.client.Subscription;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/**
 * Keeps the executor connected to the cluster that it first found. Each connection is a new client
 * with an inbox of its own, and is checked before it is used. So nothing that was queued for one
 * server reaches another, and no answer counts on another connection than its request's.
 */
final class Link {
  private static final String READ_CLUSTER =
      "$JS.API.DIRECT.GET.KV_jetjob_meta.$KV.jetjob_meta.cluster";
  private static final long RETRY_MS = 200;
  private static final Duration READ_TIMEOUT = Duration.ofSeconds(2);
  private static final long TRY_ELSEWHERE_AFTER_NANOS = TimeUnit.SECONDS.toNanos(2);
  private static final long CLOSE_WITHIN_MS = 1000;

  private final Thread thread = new Daemons("link").newThread(this::keepConnected);
  private final Complaints complaints = new Complaints();
  private final Settings settings;
  private final Dialer dialer;
  private final Engine engine;
  private final Listener listener;
  private final List<String> configured;
  private List<String> servers;
  private UUID cluster;
  private long connections;
  private volatile boolean isClosed;

  interface Listener {
    void joined(UUID cluster, Sender sender);

    void waiting(String why);

    /** Something is wrong that waiting does not mend. Returns whether to give up. */
    boolean refused(JetJobException cause);
  }

  Link(Settings settings, Dialer dialer, Engine engine, Listener listener) {
    this.settings = settings;
    this.dialer = dialer;
    this.engine = engine;
    this.listener = listener;
    configured = new ArrayList<>(dialer.servers());
    Collections.shuffle(configured);
    servers = configured;
  }

  void start() {
    thread.start();
  }

  void close() {
    isClosed = true;
    thread.interrupt();
    try {
      // A name lookup that hangs must not hold up the exit.
      thread.join(CLOSE_WITHIN_MS);
    } catch (InterruptedException hurried) {
      Thread.currentThread().interrupt();
    }
  }

  private void keepConnected() {
    try {
      for (long turn = 0; !isClosed && use(servers.get((int) (turn % servers.size()))); turn++) {
        Thread.sleep(RETRY_MS / servers.size());
      }
    } catch (InterruptedException closed) {
      Thread.currentThread().interrupt();
    } finally {
      dialer.close();
    }
  }

  /** Uses one server for as long as that works. Returns whether to go on. */
  private boolean use(String server) throws InterruptedException {
    Dialer.Call call = null;
    try {
      String name = "jetjob executor " + settings.app() + "/" + settings.name();
      call = dialer.connect(server, name, complaints);
      serve(call.connection(), server, call.lost());
    } catch (JetJobException refusal) {
      if (listener.refused(refusal)) {
        return false;
      }
      waiting(refusal.getMessage(), refusal.getMessage());
    } catch (IOException | RuntimeException | OutOfMemoryError cause) {
      // A connection needs threads and memory, which handlers may have used up for now.
      String why = Text.rootCause(cause);
      waiting(server, "waiting for NATS at " + server + ", which cannot be reached (" + why + ")");
    } finally {
      if (call != null) {
        call.connection().close();
      }
    }
    return true;
  }

  private void serve(Connection connection, String server, CountDownLatch lost)
      throws InterruptedException {
    String inbox = settings.subject("inbox") + "." + ++connections + ".";
    UUID found = verify(connection, server, inbox + "cluster", lost);
    if (found == null) {
      return;
    }
    LOG.info("connected to NATS {} at {}", connection.getServerInfo().getVersion(), server);
    complaints.clear();
    Transport transport = new Transport(connection, inbox, settings, engine, complaints);
    try {
      transport.subscribe();
      listener.joined(found, transport);
      cluster = found;
      lost.await();
    } finally {
      engine.disconnected();
    }
    waiting("lost", "lost the connection to NATS at " + server + "; trying to connect again");
    Set<String> known = new LinkedHashSet<>(configured);
    String scheme = server.substring(0, server.indexOf(':')) + "://";
    connection.getServerInfo().getConnectURLs().forEach(peer -> known.add(scheme + peer));
    servers = List.copyOf(known);
  }

  /** Returns the cluster's ID, or null if this connection is to be given up. */
  private UUID verify(Connection connection, String server, String reply, CountDownLatch lost)
      throws InterruptedException {
    long since = System.nanoTime();
    Subscription answers = connection.subscribe(reply);
    do {
      connection.publish(READ_CLUSTER, reply, new byte[0]);
      Message answer = answers.nextMessage(READ_TIMEOUT);
      UUID found = answer == null ? null : read(answer);
      if (found != null && (cluster == null || cluster.equals(found))) {
        answers.unsubscribe();
        return found;
      }
      String why = answer == null ? "does not say which jetjob cluster it holds" : misfit(found);
      waiting(why, "NATS at " + server + " " + why);
      // Another address in the list may be the right store.
      if (cluster != null && System.nanoTime() - since > TRY_ELSEWHERE_AFTER_NANOS) {
        return null;
      }
    } while (!lost.await(RETRY_MS, TimeUnit.MILLISECONDS));
    return null;
  }

  private String misfit(UUID found) {
    if (cluster == null) {
      return "has no jetjob cluster yet: waiting for an admin";
    }
    return (found == null
            ? "holds no jetjob cluster, unless JetStream is electing a leader"
            : "holds another cluster, " + found)
        + ". This executor belongs to cluster "
        + cluster
        + " and is refusing any other: check that the servers are one NATS cluster,"
        + " or restart the executor to move it";
  }

  private static UUID read(Message answer) {
    if (answer.isStatusMessage() || answer.getData().length == 0) {
      return null;
    }
    Wire.Cluster found;
    try {
      found = Wire.decode(answer.getData(), Wire.Cluster.class);
    } catch (RuntimeException cause) {
      throw new JetJobException(
          "the cluster's identity is in a form that this executor cannot read: "
              + Text.rootCause(cause));
    }
    if (found.format() > Wire.FORMAT) {
      throw new JetJobException(
          "the cluster has format %d, and this executor knows only format %d: upgrade the executor"
              .formatted(found.format(), Wire.FORMAT));
    }
    return found.id();
  }

  private void waiting(String topic, String why) {
    if (!isClosed) {
      complaints.warn(topic, why);
      listener.waiting(why);
    }
  }
}
