package io.jetjob;

import io.jetjob.Wire.Grant;
import io.jetjob.Wire.LogChunk;
import io.jetjob.Wire.LogLine;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Log lines, from a handler until JetStream has stored them. */
final class Logs {
  private static final int MIB = 1024 * 1024;

  /** What a short line counts for against the limit, since each line is stored with a time. */
  private static final int LEAST_LINE_COST = 16;

  private static final int LINE_OVERHEAD = 80;
  private static final int BEHIND_BYTES = 4 * MIB;
  private static final int BUFFER_BYTES = 32 * MIB;

  /** Kept beyond the buffer for the notes that say what is missing. */
  private static final int NOTES_BYTES = 4 * MIB;

  private static final long RESEND_AFTER_MS = 1000;
  private static final long STALLED_AFTER_MS = 3000;

  private final Outbox<Line> outbox = new Outbox<>(Ticket.Kind.LOG, RESEND_AFTER_MS, Logs::chunks);
  private final Settings settings;

  private static final class Line {
    final AttemptLog log;
    final long offset;
    final LogLine line;

    Line(AttemptLog log, long offset, LogLine line) {
      this.log = log;
      this.offset = offset;
      this.line = line;
    }
  }

  Logs(Settings settings) {
    this.settings = settings;
  }

  boolean isEmpty() {
    return outbox.bytes() == 0;
  }

  boolean canSend() {
    return outbox.canSend();
  }

  /** Whether handlers should wait before they log more. Never for long if NATS takes nothing. */
  boolean isBehind(long now) {
    return outbox.bytes() > BEHIND_BYTES && outbox.waitedFor(now) < STALLED_AFTER_MS;
  }

  void send(Sender sender, long now) {
    outbox.send(sender, now);
  }

  void resendAll(long now) {
    outbox.resendAll(now);
  }

  void stored(long number) {
    for (Line line : outbox.stored(number)) {
      line.log.unsent--;
    }
  }

  AttemptLog open(Grant grant) {
    return new AttemptLog(grant);
  }

  private static Object chunks(String executor, List<Line> lines) {
    Map<AttemptLog, LogChunk> chunks = new LinkedHashMap<>();
    for (Line line : lines) {
      chunks.computeIfAbsent(line.log, log -> log.chunk(line.offset)).lines.add(line.line);
    }
    return new ArrayList<>(chunks.values());
  }

  /** One attempt's place in the log. */
  final class AttemptLog {
    private final Grant grant;
    private String subject;
    private long lines;
    private long spent;
    private int unsent;
    private boolean isCut;
    private long dropped;
    private String firstDroppedAt;

    private AttemptLog(Grant grant) {
      this.grant = grant;
    }

    boolean isStored() {
      return unsent == 0;
    }

    void write(LogLine line) {
      if (isCut) {
        return;
      }
      if (outbox.bytes() >= BUFFER_BYTES) {
        firstDroppedAt = dropped++ == 0 ? line.at : firstDroppedAt;
        return;
      }
      noteDropped();
      long limit = settings.logLimit;
      long room = Math.max(0, limit - spent);
      int size = Text.bytes(line.text);
      spent += Math.max(size + 1, LEAST_LINE_COST);
      isCut = room == 0 || size > room;
      if (!isCut) {
        append(line);
        return;
      }
      String kept = Text.head(line.text, room);
      if (!kept.isEmpty()) {
        append(new LogLine(line.at, line.source, kept));
      }
      note(line.at, "[log cut: the attempt reached its limit of " + limit + " bytes]");
    }

    void noteDropped() {
      if (dropped > 0) {
        note(firstDroppedAt, "[" + dropped + " lines dropped: NATS was away or could not keep up]");
        dropped = 0;
      }
    }

    private void note(String at, String text) {
      if (outbox.bytes() < BUFFER_BYTES + NOTES_BYTES) {
        append(new LogLine(at, "executor", text));
      }
    }

    private void append(LogLine line) {
      if (subject == null) {
        // A step may be of another app's job, and its log still goes under the executor's app.
        subject = "jetjob.log." + settings.app + "." + grant.jobName();
      }
      unsent++;
      int size = LINE_OVERHEAD + Text.jsonBytes(line.text);
      outbox.add(subject, settings.instance, new Line(this, lines++, line), size);
    }

    private LogChunk chunk(long offset) {
      Wire.Step step = grant.step;
      return new LogChunk(
          grant.runId,
          step == null ? null : step.name,
          step == null ? null : step.itemIndex,
          grant.shardIndex,
          grant.number,
          offset,
          new ArrayList<>());
    }
  }
}
