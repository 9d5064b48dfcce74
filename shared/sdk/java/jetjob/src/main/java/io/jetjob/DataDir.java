package io.jetjob;

import static io.jetjob.SdkLog.LOG;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.TRUNCATE_EXISTING;
import static java.nio.file.StandardOpenOption.WRITE;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toList;

import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/**
 * The data directory, locked. Files are written and removed in order on a thread of their own.
 *
 * <pre>
 * executor.lock
 * java-results/APP.CLUSTER/INSTANCE/N.json    {"format": 1, "results": [...]}
 * </pre>
 *
 * An instance's folder exists from its start, so that its successor knows whom it replaces. It is
 * made only under the lock, or a successor would take a live instance for a dead one. Java locks
 * with fcntl, which does not see another SDK's flock. So it must not read their folders, whose
 * instances may be alive too.
 */
final class DataDir {
  private static final int FORMAT = 1;
  private static final long FINISH_WITHIN_SECONDS = 30;

  /** Over half an hour of files, should the disk hang. */
  private static final int QUEUED_STEPS = 20_000;

  private final Complaints complaints = new Complaints();
  private final ThreadPoolExecutor writer;

  /** Every file that the directory should hold. */
  private final Map<Path, byte[]> files = new TreeMap<>();

  private final Set<Path> written = new HashSet<>();
  private final Path path;
  private final boolean isPosix;
  private final DirLock lock;
  private volatile Path folder;
  private List<Path> predecessors = Collections.emptyList();

  /** Something has gone missing, and has not been made again yet. */
  private boolean isDamaged;

  static final class Saved implements Wire.Checked {
    String callback;
    Wire.Report report;

    static Saved of(String callback, Wire.Report report) {
      Saved saved = new Saved();
      saved.callback = callback;
      saved.report = report;
      return saved;
    }

    @Override
    public void check() {
      requireNonNull(callback, "callback is missing");
      requireNonNull(report, "report is missing");
    }
  }

  /** A dead instance, with the results that it saved. */
  static final class Predecessor {
    final String instance;
    final List<Saved> results;

    Predecessor(String instance, List<Saved> results) {
      this.instance = instance;
      this.results = results;
    }
  }

  static final class Header {
    int format;
  }

  static final class ResultFile implements Wire.Checked {
    int format = FORMAT;
    List<Saved> results;

    @Override
    public void check() {
      Wire.orEmpty(requireNonNull(results, "results is missing"));
    }
  }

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
    path = given.toAbsolutePath();
    lock = new DirLock(path);
    try {
      holdLock();
    } catch (IOException cause) {
      throw unusable(given, cause);
    }
  }

  void unlock() {
    lock.release();
  }

  /** Reads what earlier instances left for this app and cluster, newest first. */
  List<Predecessor> open(String app, UUID cluster, String instance) {
    try {
      isDamaged = holdLock();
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
              .collect(toList());
      List<Predecessor> found = new ArrayList<>();
      for (Path predecessor : predecessors) {
        found.add(new Predecessor(predecessor.getFileName().toString(), read(predecessor, app)));
      }
      folder = makeInstanceFolder(ours.resolve(instance));
      return found;
    } catch (IOException cause) {
      throw unusable(path, cause);
    }
  }

  void save(long file, List<Saved> results) {
    ResultFile content = new ResultFile();
    content.results = results;
    queue(() -> files.put(pathOf(file), Wire.encode(content)));
  }

  /** Tries a failed write again, and notices a directory that was deleted. */
  void check() {
    if (folder != null && writer.getQueue().isEmpty()) {
      queue(() -> {});
    }
  }

  /** Not synced: a result that comes back after a power cut is a repeat, which is ignored. */
  void forget(long file) {
    queue(
        () -> {
          files.remove(pathOf(file));
          written.remove(pathOf(file));
          Files.deleteIfExists(pathOf(file));
        });
  }

  void forgetPredecessors() {
    queue(
        () -> {
          files.keySet().removeIf(file -> !file.startsWith(folder));
          written.retainAll(files.keySet());
          for (Path predecessor : predecessors.stream().filter(Files::exists).collect(toList())) {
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
      if (!files.isEmpty()) {
        tend();
      }
    } catch (IOException | InterruptedException cause) {
      throw unusable(path, cause);
    }
  }

  private void queue(Step step) {
    writer.execute(
        () -> {
          attempt(step, "stored results stay on the disk, and will be sent again");
          if (writer.getQueue().isEmpty()) {
            attempt(this::tend, "unsent results are kept only in memory");
          }
        });
  }

  private void attempt(Step step, String otherwise) {
    try {
      step.run();
    } catch (IOException cause) {
      complaints.warn(otherwise, otherwise + ": " + unusable(path, cause).getMessage());
    } catch (JetJobException taken) {
      complaints.warn(otherwise, otherwise + ": " + taken.getMessage());
    }
  }

  /** Makes what the disk lacks: the lock first, then the folder, then the files. */
  private void tend() throws IOException {
    if (holdLock() || !Files.isDirectory(folder)) {
      isDamaged = true;
      written.clear();
      makeInstanceFolder(folder);
    }
    isDamaged |= written.removeIf(Files::notExists);
    for (Map.Entry<Path, byte[]> file : files.entrySet()) {
      if (!written.contains(file.getKey())) {
        write(file.getKey(), file.getValue());
        written.add(file.getKey());
      }
    }
    if (isDamaged) {
      isDamaged = false;
      LOG.warn(
          "the data directory {} was deleted or replaced: made it again, with the unsent results",
          path);
    }
  }

  private boolean holdLock() throws IOException {
    createFolder(path);
    return lock.hold();
  }

  /** In place, so that a process killed during a slow sync has still left its results. */
  private void write(Path file, byte[] json) throws IOException {
    if (!Files.isDirectory(file.getParent())) {
      makeInstanceFolder(file.getParent());
    }
    try (FileChannel channel = FileChannel.open(file, CREATE, WRITE, TRUNCATE_EXISTING)) {
      Channels.newOutputStream(channel).write(json);
      channel.force(false);
    }
    syncFolder(file.getParent());
  }

  private Path makeInstanceFolder(Path instance) throws IOException {
    createFolder(instance);
    for (Path made = instance; !made.equals(path); made = made.getParent()) {
      syncFolder(made.getParent());
    }
    return instance;
  }

  private List<Saved> read(Path instance, String app) throws IOException {
    List<Saved> results = new ArrayList<>();
    for (Path file : list(instance).stream().filter(DataDir::isResultFile).collect(toList())) {
      byte[] json = Files.readAllBytes(file);
      files.put(file, json);
      written.add(file);
      int format = FORMAT;
      try {
        format = Wire.decode(json, Header.class).format;
        results.addAll(Wire.decode(json, ResultFile.class).results);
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
    results.removeIf(it -> !Text.isNameUnder("jetjob.callback." + app + ".", it.callback));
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
      return entries.sorted().collect(toList());
    }
  }

  /** Results may quote private data. */
  private Path createFolder(Path directory) throws IOException {
    if (Files.isDirectory(directory)) {
      return directory;
    }
    FileAttribute<?> ownerOnly =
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
