package io.jetjob;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.gson.JsonArray;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

final class SettingsTest {
  @TempDir Path directory;

  @Test
  void aWrongSettingIsNamedAndNoSecretIsShown() throws IOException {
    Path junk = Files.writeString(directory.resolve("junk"), "hunter2\n");
    try (var silent = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      String server = "127.0.0.1:" + silent.getLocalPort();
      String[][] cases = {
        {"APP", "a.b", "ASCII letters"},
        {"NAME", " ", "must not be empty"},
        {"NAME", "x\n", "control characters"},
        {"NAME", "账".repeat(86), "at most 255 bytes"},
        {"CONCURRENCY", "10001", "from 1 to 10000"},
        {"GRACE", "30", "such as 30s"},
        {"GRACE", "10M", "such as 30s"},
        {"GRACE", "-1s", "such as 30s"},
        {"LOG_LIMIT", "16M", "KiB, MiB or GiB"},
        {"LOG_LIMIT", "99999999999999GiB", "KiB, MiB or GiB"},
        {"LABELS", "a=b,gpu", "NAME=VALUE, unlike gpu"},
        {"LABELS", "gpu=", "unlike gpu="},
        {"LABELS", "gpu=" + "x".repeat(65), "1 to 64"},
        {"LABELS", "gpu=a,gpu=b", "gpu two values"},
        {"RESERVED", "maybe", "on or off"},
        {"RESERVED", "1", "needs at least one label"},
        {"DATA_DIR", junk.toString(), "cannot use"},
        {"NATS", "http://" + server, "not a NATS URL"},
        {"NATS", "nats://me:hunter2,x@" + server, "value 1"},
        {"NATS", "me:hunter2@" + server + "," + server, "different credentials"},
        {"NATS_TOKEN", "", "is empty"},
        {"NATS_PASSWORD", "hunter2", "needs nats-user"},
        {"NATS_NKEY", junk.toString(), "no user's NKey seed"},
        {"NATS_DOMAIN", "a.b", "JETJOB_NATS_DOMAIN"},
        {"NATS_CREDS", junk.toString(), "no user JWT"},
        {"NATS_TLS_CA", junk.toString(), "no certificate"},
        {"NATS_TLS_CA", junk + "-absent", "cannot be read"},
      };
      for (String[] wrong : cases) {
        Map<String, String> variables = new HashMap<>();
        variables.put("JETJOB_APP", "billing");
        variables.put("JETJOB_NAME", "worker");
        variables.put("JETJOB_NATS", server);
        variables.put("JETJOB_DATA_DIR", directory.toString());
        variables.put("JETJOB_" + wrong[0], wrong[1]);
        var builder = JobExecutor.builder().environment(variables);
        String message = assertThrows(JetJobException.class, builder::start, wrong[1]).getMessage();
        assertTrue(message.contains("JETJOB_" + wrong[0]) && message.contains(wrong[2]), message);
        assertFalse(message.contains("hunter2") || message.contains("\n"), message);
      }
    }
  }

  @Test
  void valuesAreReadAsTheCommandReadsThem() {
    assertEquals(5_400_000, Units.millis(Setting.GRACE, " 1h 30m "));
    assertEquals(10_250, Units.millis(Setting.GRACE, "10S250ms"));
    assertEquals(1500, Units.millis(Setting.GRACE, "1.5s"));
    assertEquals(0, Units.millis(Setting.GRACE, "0"));
    assertEquals(1000, Units.bytes(Setting.LOG_LIMIT, "1000"));
    assertEquals(65_536, Units.bytes(Setting.LOG_LIMIT, "64 kib"));
    assertEquals(3L << 30, Units.bytes(Setting.LOG_LIMIT, "3GiB"));
    Servers servers = Servers.parse("TLS://me:a+b%2C%@nats_1/, me:a+b%2C%@[::1]:5");
    assertEquals(List.of("tls://nats_1:4222", "nats://[::1]:5"), servers.urls);
    assertEquals(List.of("me", "a+b,%"), servers.login);
  }

  @Test
  void anyNameGivesOneFolderOfItsOwn() {
    Path apps = directory.resolve("jetjob/executors/billing");
    assertEquals(apps.resolve("worker-1"), dataDir("worker-1"));
    assertNotEquals(dataDir("东区"), dataDir("西区"));
    for (String name : List.of("..", "/etc", "a/../b")) {
      assertEquals(apps, dataDir(name).normalize().getParent());
    }
  }

  private Path dataDir(String name) {
    var values = Map.of(Setting.APP, "billing", Setting.NAME, name);
    return new Settings(
            Identity.of(values),
            values,
            Map.of(),
            new JsonArray(),
            Map.of("XDG_STATE_HOME", directory.toString()))
        .dataDir;
  }
}
