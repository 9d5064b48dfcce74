package io.jetjob;

import static io.jetjob.SdkLog.LOG;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.HashMap;
import java.util.Map;

/** The lock on a data directory. Whoever gets it knows that earlier instances there are dead. */
final class DirLock {

  /** Closing any channel to a file drops this process's lock on it, so none is opened twice. */
  private static final Map<Object, FileChannel> HELD = new HashMap<>();

  private final Path file;
  private Object identity;

  DirLock(Path directory) {
    file = directory.resolve("executor.lock");
  }

  /** Locks the file that is in the directory now, and says whether that is a new one. */
  boolean hold() throws IOException {
    synchronized (HELD) {
      Object found = identify();
      if (found != null && found.equals(identity)) {
        return false;
      }
      if (found != null && HELD.containsKey(found)) {
        throw taken();
      }
      FileChannel channel = FileChannel.open(file, CREATE, WRITE);
      try {
        if (channel.tryLock() == null) {
          throw taken();
        }
        found = identify();
        if (found == null) {
          throw new NoSuchFileException(file.toString());
        }
      } catch (IOException | RuntimeException failure) {
        channel.close();
        throw failure;
      }
      release();
      identity = found;
      HELD.put(identity, channel);
      return true;
    }
  }

  void release() {
    synchronized (HELD) {
      try {
        if (identity != null) {
          HELD.remove(identity).close();
        }
      } catch (IOException cause) {
        LOG.warn("cannot unlock {}: {}", file, cause.toString());
      }
      identity = null;
    }
  }

  /** Null if there is no such file. Windows has no file keys. */
  private Object identify() throws IOException {
    try {
      Object key = Files.readAttributes(file, BasicFileAttributes.class).fileKey();
      return key == null ? file.toRealPath() : key;
    } catch (NoSuchFileException absent) {
      return null;
    }
  }

  private JetJobException taken() {
    return new JetJobException(
        String.format(
            "another executor is using the data directory %s: give this one another directory or name",
            file.getParent()));
  }
}
