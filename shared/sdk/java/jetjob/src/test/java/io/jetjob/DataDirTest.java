package io.jetjob;

import static java.nio.file.StandardWatchEventKinds.ENTRY_CREATE;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.jetjob.DataDir.Predecessor;
import io.jetjob.DataDir.Saved;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

final class DataDirTest {
  private static final String FORMAT_1 =
      """
      {"format":1,"results":[{"callback":"jetjob.callback.billing.0",
       "report":{"attempt":"a","nonce":7,"outcome":"later","message":"对账","after_ms":5}}]}
      """;
  private static final Saved SAVED =
      Saved.of(
          "jetjob.callback.billing.0",
          Rig.message(
              Wire.Report.class,
              Map.of(
                  "attempt", "a", "nonce", 7, "outcome", "later", "message", "对账", "after_ms", 5)));

  @TempDir Path directory;

  private void leave(String file, String json) throws IOException {
    Path folder = directory.resolve("java-results/billing." + Rig.CLUSTER + "/old");
    Files.writeString(Files.createDirectories(folder).resolve(file), json);
  }

  private List<Predecessor> open(UUID cluster) {
    DataDir dataDir = new DataDir(directory);
    try {
      return dataDir.open("billing", cluster, "new");
    } finally {
      dataDir.unlock();
    }
  }

  @Test
  void format1IsReadBesideADamagedFileAndOnlyForItsCluster() throws IOException {
    leave("0.json", "");
    leave("1.json", FORMAT_1.substring(0, 40));
    leave("2.json", FORMAT_1);
    assertEquals(List.of(), open(new UUID(0, 2)));
    assertEquals(
        Wire.json(List.of(new Predecessor("old", List.of(SAVED)))), Wire.json(open(Rig.CLUSTER)));
  }

  @Test
  void aNewerFileIsRefusedByName() throws IOException {
    leave("1.json", "{\"format\": 2, \"results\": \"elsewhere\"}");
    var refusal = assertThrows(JetJobException.class, () -> open(Rig.CLUSTER));
    assertTrue(refusal.getMessage().contains("1.json was written in format 2"));
  }

  @Test
  void anotherSdksInstanceIsNotTakenForDead() throws IOException {
    Files.createDirectories(directory.resolve("results/billing." + Rig.CLUSTER + "/live"));
    assertEquals(List.of(), open(Rig.CLUSTER));
  }

  @Test
  void oneExecutorOfAProcessHoldsADirectoryAtATime() {
    DataDir first = new DataDir(directory);
    assertThrows(JetJobException.class, () -> new DataDir(directory.resolve(".")));
    assertThrows(JetJobException.class, () -> new DataDir(directory));
    first.unlock();
    assertEquals(List.of(), open(Rig.CLUSTER));
  }

  @Test
  void aResultIsWrittenWhereASuccessorLooksEvenBeforeItIsSynced() throws Exception {
    DataDir dataDir = new DataDir(directory);
    dataDir.open("billing", Rig.CLUSTER, "old");
    Path folder = directory.resolve("java-results/billing." + Rig.CLUSTER + "/old");
    try (var watcher = folder.getFileSystem().newWatchService()) {
      folder.register(watcher, ENTRY_CREATE);
      dataDir.save(1, List.of(SAVED));
      dataDir.finishWriting();
      assertEquals(Path.of("1.json"), watcher.take().pollEvents().get(0).context());
    }
    dataDir.unlock();
    assertEquals(
        Wire.json(List.of(new Predecessor("old", List.of(SAVED)))), Wire.json(open(Rig.CLUSTER)));
  }

  @Test
  void whateverIsDeletedIsMadeAgain(@TempDir Path bin) throws IOException {
    String inherited = "java-results/billing." + Rig.CLUSTER + "/old/1.json";
    for (String deleted : List.of("", "java-results", "executor.lock", inherited)) {
      leave("1.json", FORMAT_1);
      DataDir dataDir = new DataDir(directory);
      dataDir.open("billing", Rig.CLUSTER, "live");
      Files.move(directory.resolve(deleted), bin.resolve("gone-" + deleted.length()));
      dataDir.save(1, List.of(SAVED));
      dataDir.finishWriting();
      assertThrows(JetJobException.class, () -> new DataDir(directory));
      dataDir.unlock();
      String found = Wire.json(open(Rig.CLUSTER));
      for (String instance : List.of("old", "live")) {
        assertTrue(found.contains(Wire.json(new Predecessor(instance, List.of(SAVED)))), deleted);
      }
    }
  }

  @Test
  void aResultThatCannotBeWrittenIsAnError() throws IOException {
    DataDir dataDir = new DataDir(directory);
    dataDir.open("billing", Rig.CLUSTER, "new");
    Files.createDirectory(directory.resolve("java-results/billing." + Rig.CLUSTER + "/new/1.json"));
    dataDir.save(1, List.of(SAVED));
    assertThrows(JetJobException.class, dataDir::finishWriting);
    dataDir.unlock();
  }
}
