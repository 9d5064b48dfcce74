package io.jetjob;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.TRUNCATE_EXISTING;
import static java.nio.file.StandardOpenOption.WRITE;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The data directory, locked. Files are written and removed in order on a thread of their own.
 *
 * <pre>
 * executor.lock
 * java-results/APP.CLUSTER/INSTANCE/N.json    {"format": 1, "results": [...]}
 * </pre>
 *
 * An instance's folder exists from its start, so that its successor knows whom it replaces. Java
 * locks with fcntl, which does not see another SDK's flock. So it must not read their folders,
 * where it would take a live instance for a dead one.
 */
final class DataDir {
  private static final Logger LOG = LoggerFactory.getLogger(JobExecutor.class);
  private static final int FORMAT = 1;
  private static final long FINISH_WITHIN_SECONDS = 30;

  /** Over half an hour of files, should the disk hang. */
  private static final int QUEUED_STEPS = 20_000;

  /** Closing any channel to a file drops this process's lock on it, so none is opened twice. */
  private static final Map<Path, DataDir> LOCKED = new ConcurrentHashMap<>();

  private final Complaints complaints = new Complaints();
  private final ThreadPoolExecutor writer;
  private final Map<Long, List<Saved>> unwritten = new TreeMap<>();
  private final Path path;
  private final boolean isPosix;
  private FileChannel lock;
  private Path folder;
  private List<Path> predecessors = List.of();
  private volatile boolean hasFailed;

  record Saved(String callback, Wire.Report report) {
    Saved {
      requireNonNull(callback, "callback is missing");
      requireNonNull(report, "report is missing");
    }
  }

  /** A dead instance, with the results that it saved. */
  record Predecessor(String instance, List<Saved> results) {}

  record Header(int format) {}

  record ResultFile(int format, List<Saved> results) {}

  private interface Step {
    void run() throws IOException;
  }

  DataDir(Path given) {
    isPosix = given.getFileSystem().supportedFileAttributeViews().contains("posix");
    writer =
        new ThreadPoolExecutor(
            1,
            1,
            0,
            TimeUnit.SECONDS,
            new LinkedBlockingQueue<>(QUEUED_STEPS),
            new Daemons("disk"),
            (step, pool) -> complaints.warn("full", "the data directory does not answer"));
    try {
      path = createFolder(given).toRealPath();
    } catch (IOException cause) {
      throw unusable(given, cause);
    }
    try {
      if (LOCKED.putIfAbsent(path, this) == null) {
        lock = FileChannel.open(path.resolve("executor.lock"), CREATE, WRITE);
        if (lock.tryLock() != null) {
          return;
        }
      }
    } catch (IOException cause) {
      unlock();
      throw unusable(given, cause);
    }
    unlock();
    throw new JetJobException(
        "another executor is using the data directory %s: give this one another directory or name"
            .formatted(given));
  }

  void unlock() {
    try {
      if (lock != null) {
        lock.close();
      }
    } catch (IOException cause) {
      LOG.warn("cannot unlock {}: {}", path, cause.toString());
    }
    LOCKED.remove(path, this);
  }

  /** Reads what earlier instances left for this app and cluster, newest first. */
  List<Predecessor> open(String app, UUID cluster, String instance) {
    try {
      Path all = path.resolve("java-results");
      Path ours = createFolder(all.resolve(app + "." + cluster));
      for (Path other : list(all)) {
        if (!other.equals(ours) && holdsResults(other)) {
          LOG.warn("{} is set aside: its results belong to another cluster or app", other);
        }
      }
      predecessors =
          list(ours).stream()
              .filter(it -> Files.isDirectory(it) && Text.isName(it.getFileName().toString()))
              .sorted(Comparator.comparingLong((Path it) -> it.toFile().lastModified()).reversed())
              .toList();
      List<Predecessor> found = new ArrayList<>();
      for (Path predecessor : predecessors) {
        found.add(new Predecessor(predecessor.getFileName().toString(), read(predecessor, app)));
      }
      folder = createFolder(ours.resolve(instance));
      for (Path parent : List.of(ours, all, path)) {
        syncFolder(parent);
      }
      return found;
    } catch (IOException cause) {
      throw unusable(path, cause);
    }
  }

  void save(long file, List<Saved> results) {
    queue(() -> unwritten.put(file, results));
  }

  /** While NATS is away, no further step may ever come that would try a failed write again. */
  void retryFailed() {
    if (hasFailed) {
      hasFailed = false;
      queue(() -> {});
    }
  }

  /** Not synced: a result that comes back after a power cut is a repeat, which is ignored. */
  void forget(long file) {
    queue(
        () -> {
          unwritten.remove(file);
          Files.deleteIfExists(pathOf(file));
        });
  }

  void forgetPredecessors() {
    queue(
        () -> {
          for (Path predecessor : predecessors) {
            for (Path file : list(predecessor)) {
              Files.delete(file);
            }
            Files.delete(predecessor);
          }
        });
  }

  /** Waits for the disk, and throws if a result could not be written. */
  void finishWriting() {
    writer.shutdown();
    try {
      if (!writer.awaitTermination(FINISH_WITHIN_SECONDS, TimeUnit.SECONDS)) {
        throw new JetJobException("the data directory " + path + " does not answer");
      }
      writeUnwritten();
    } catch (IOException | InterruptedException cause) {
      throw unusable(path, cause);
    }
  }

  private void queue(Step step) {
    writer.execute(
        () -> {
          attempt(step, "stored results stay on the disk, and will be sent again");
          attempt(this::writeUnwritten, "unsent results are kept only in memory");
        });
  }

  private void attempt(Step step, String otherwise) {
    try {
      step.run();
    } catch (IOException cause) {
      hasFailed = true;
      complaints.warn(otherwise, otherwise + ": " + unusable(path, cause).getMessage());
    }
  }

  /** In place, so that a process killed during a slow sync has still left its results. */
  private void writeUnwritten() throws IOException {
    for (var files = unwritten.entrySet().iterator(); files.hasNext(); files.remove()) {
      var file = files.next();
      Path target = pathOf(file.getKey());
      try (FileChannel channel = FileChannel.open(target, CREATE, WRITE, TRUNCATE_EXISTING)) {
        byte[] json = Wire.encode(new ResultFile(FORMAT, file.getValue()));
        Channels.newOutputStream(channel).write(json);
        channel.force(false);
      }
      syncFolder(folder);
    }
  }

  private static List<Saved> read(Path instance, String app) throws IOException {
    List<Saved> results = new ArrayList<>();
    for (Path file : list(instance).stream().filter(DataDir::isResultFile).toList()) {
      byte[] json = Files.readAllBytes(file);
      int format = FORMAT;
      try {
        format = Wire.decode(json, Header.class).format();
        results.addAll(List.copyOf(Wire.decode(json, ResultFile.class).results()));
      } catch (RuntimeException cause) {
        if (format <= FORMAT) {
          LOG.warn("skipped {}, which is damaged: {}", file, Text.rootCause(cause));
        }
      }
      if (format > FORMAT) {
        throw new JetJobException(
            file + " was written in format " + format + " by a newer executor: upgrade this one");
      }
    }
    results.removeIf(it -> !Text.isNameUnder("jetjob.callback." + app + ".", it.callback()));
    if (!results.isEmpty()) {
      LOG.info("sending {} results that an earlier executor left in {}", results.size(), instance);
    }
    return results;
  }

  private Path pathOf(long file) {
    return folder.resolve(file + ".json");
  }

  private static boolean isResultFile(Path file) {
    return file.toString().endsWith(".json");
  }

  private static boolean holdsResults(Path cluster) throws IOException {
    try (Stream<Path> files = Files.walk(cluster)) {
      return files.anyMatch(DataDir::isResultFile);
    }
  }

  private static List<Path> list(Path directory) throws IOException {
    try (Stream<Path> entries = Files.list(directory)) {
      return entries.sorted().toList();
    }
  }

  /** Results may quote private data. */
  private Path createFolder(Path directory) throws IOException {
    if (Files.isDirectory(directory)) {
      return directory;
    }
    var ownerOnly =
        PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------"));
    return isPosix
        ? Files.createDirectories(directory, ownerOnly)
        : Files.createDirectories(directory);
  }

  /** Windows cannot open a directory. */
  private void syncFolder(Path directory) throws IOException {
    if (isPosix) {
      try (FileChannel channel = FileChannel.open(directory, READ)) {
        channel.force(true);
      }
    }
  }

  private static JetJobException unusable(Path directory, Exception cause) {
    String why = cause.getClass().getSimpleName() + ": " + Text.shown(cause.getMessage());
    return new JetJobException("cannot use " + directory + " as " + Setting.DATA_DIR + ": " + why);
  }
}
