package io.jetjob;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

final class RefusalTest {
  @TempDir Path directory;

  @Test
  void anExecutorInTheBackgroundOutlivesARefusalThatComesAfterItsStart() throws IOException {
    try (var server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      server.setSoTimeout(60_000);
      var builder =
          JobExecutor.builder("billing")
              .environment(Map.of())
              .name("worker")
              .dataDir(directory)
              .nats("127.0.0.1:" + server.getLocalPort());
      var starting = CompletableFuture.supplyAsync(builder::start);
      server.accept().close();
      try (JobExecutor executor = starting.join()) {
        greetAsAnOldServer(server);
        greetAsAnOldServer(server);
        JobExecutor.Status status = executor.status();
        assertEquals(JobExecutor.State.CONNECTING, status.state());
        assertTrue(status.problem().contains("upgrade to 2.10.23"), status.problem());
      }
    }
  }

  @Test
  void dialingGoesOnAfterMemoryWasShort() throws IOException {
    try (var server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      server.setSoTimeout(60_000);
      var isShort = new AtomicBoolean();
      Map<Setting, String> values =
          new HashMap<>(Map.of(Setting.NATS, "127.0.0.1:" + server.getLocalPort())) {
            @Override
            public String get(Object setting) {
              if (isShort.getAndSet(false)) {
                throw new OutOfMemoryError("Java heap space");
              }
              return super.get(setting);
            }
          };
      var settings = Rig.settings("new", Map.of(Setting.DATA_DIR, directory.toString()), job -> "");
      Driver driver = new Driver(settings, new Dialer(values));
      isShort.set(true);
      driver.start();
      try (Socket client = server.accept()) {
        assertTrue(client.isConnected() && !isShort.get());
      } finally {
        driver.shutDownQuietly();
      }
    }
  }

  private static void greetAsAnOldServer(ServerSocket server) throws IOException {
    try (Socket client = server.accept()) {
      String info = "INFO {\"version\":\"2.9.30\",\"jetstream\":true}\r\n";
      client.getOutputStream().write(info.getBytes(UTF_8));
      var lines = new BufferedReader(new InputStreamReader(client.getInputStream(), UTF_8));
      for (String line = lines.readLine(); line != null; line = lines.readLine()) {
        if (line.equals("PING")) {
          client.getOutputStream().write("PONG\r\n".getBytes(UTF_8));
        }
      }
    }
  }
}
