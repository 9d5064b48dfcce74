package io.jetjob;

import static java.util.stream.Collectors.toList;

import io.jetjob.DataDir.Saved;
import io.jetjob.Logs.AttemptLog;
import io.jetjob.Wire.Callback;
import io.jetjob.Wire.Report;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Results, from a handler's end until JetStream has stored them. */
final class Results {
  private static final long RESEND_AFTER_MS = 500;
  private static final long SAVE_AFTER_MS = 200;
  private static final long CHECK_DISK_EVERY_MS = 1000;
  private static final long WAIT_FOR_LOG_MS = 1000;
  private static final int REPORT_OVERHEAD = 200;
  private static final int UNSENT_RESULTS = 10_000;
  private static final int UNSENT_BYTES = 64 * 1024 * 1024;

  private final Outbox<Unsent> outbox =
      new Outbox<>(Ticket.Kind.CALLBACK, RESEND_AFTER_MS, Results::callback);
  private final Map<String, Unsent> own = new HashMap<>();
  private final Set<Unsent> unsaved = new LinkedHashSet<>();
  private final List<Unsent> behindLog = new ArrayList<>();
  private final Map<Long, Integer> unsentByFile = new HashMap<>();
  private final String instance;
  private final DataDir dataDir;
  private int inherited;
  private long bytes;
  private long files;
  private long checkedAt;

  private static final class Unsent {
    final Saved result;
    final boolean isInherited;
    final int size;
    long since;
    AttemptLog log;
    Long file;

    Unsent(Saved result, boolean isInherited) {
      this.result = result;
      this.isInherited = isInherited;
      size = REPORT_OVERHEAD + sizeOf(result.report.message) + sizeOf(result.report.output);
    }

    private static int sizeOf(String text) {
      return text == null ? 0 : Text.jsonBytes(text);
    }
  }

  Results(String instance, DataDir dataDir) {
    this.instance = instance;
    this.dataDir = dataDir;
  }

  int size() {
    return own.size() + inherited;
  }

  /** Whether so much is unsent that the executor must take no more work. */
  boolean isFull() {
    return size() >= UNSENT_RESULTS || bytes >= UNSENT_BYTES;
  }

  Collection<String> attempts() {
    return own.keySet();
  }

  boolean hasInherited() {
    return inherited > 0;
  }

  void inherit(String predecessor, Saved result) {
    inherited++;
    Unsent unsent = new Unsent(result, true);
    bytes += unsent.size;
    gather(predecessor, unsent);
  }

  /** {@code log} is null for an attempt that never started. */
  void add(String callback, Report report, AttemptLog log, long now) {
    Unsent unsent = new Unsent(Saved.of(callback, report), false);
    unsent.since = now;
    bytes += unsent.size;
    own.put(report.attempt, unsent);
    unsaved.add(unsent);
    if (log == null || log.isStored()) {
      gather(instance, unsent);
    } else {
      unsent.log = log;
      behindLog.add(unsent);
    }
  }

  void send(Sender sender, long now) {
    behindLog.removeIf(
        unsent -> {
          boolean mayGo = unsent.log.isStored() || now - unsent.since >= WAIT_FOR_LOG_MS;
          if (mayGo) {
            unsent.log = null;
            gather(instance, unsent);
          }
          return mayGo;
        });
    outbox.send(sender, now);
  }

  void resendAll(long now) {
    outbox.resendAll(now);
  }

  void stored(long number) {
    for (Unsent stored : outbox.stored(number)) {
      bytes -= stored.size;
      if (stored.isInherited) {
        inherited--;
        continue;
      }
      own.remove(stored.result.report.attempt);
      if (!unsaved.remove(stored) && unsentByFile.merge(stored.file, -1, Integer::sum) == 0) {
        unsentByFile.remove(stored.file);
        dataDir.forget(stored.file);
      }
    }
  }

  void saveOverdue(long now) {
    if (!unsaved.isEmpty() && now - unsaved.iterator().next().since >= SAVE_AFTER_MS) {
      save();
    }
    if (now - checkedAt >= CHECK_DISK_EVERY_MS) {
      checkedAt = now;
      dataDir.check();
    }
  }

  /** Saves all that is not saved yet in one file, so that there are only a few files a second. */
  void save() {
    if (unsaved.isEmpty()) {
      return;
    }
    long file = ++files;
    unsaved.forEach(unsent -> unsent.file = file);
    unsentByFile.put(file, unsaved.size());
    dataDir.save(file, unsaved.stream().map(unsent -> unsent.result).collect(toList()));
    unsaved.clear();
  }

  private void gather(String executor, Unsent unsent) {
    outbox.add(unsent.result.callback, executor, unsent, unsent.size);
  }

  private static Object callback(String executor, List<Unsent> list) {
    List<Report> reports = new ArrayList<>(list.size());
    list.forEach(unsent -> reports.add(unsent.result.report));
    return new Callback(executor, reports);
  }
}
