package io.jetjob;

import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The attempt that this thread runs, for code that has no {@link JobContext} at hand. Another
 * thread gets it through {@link JobContext#wrap}. Where there is no attempt, {@code log} writes to
 * the application's log, and the other methods throw IllegalStateException.
 */
public final class JetJobHelper {
  private static final Logger LOG = LoggerFactory.getLogger(JetJobHelper.class);

  private JetJobHelper() {}

  public static JobContext context() {
    JobContext job = JobContext.CURRENT.get();
    if (job == null) {
      throw new IllegalStateException(
          "this thread runs no jetjob handler: give it the attempt with JobContext.wrap(task)");
    }
    return job;
  }

  public static String getJobParam() {
    return context().params();
  }

  public static int getShardIndex() {
    return context().shardIndex();
  }

  public static int getShardTotal() {
    return context().shardTotal();
  }

  /** See {@link JobContext#log(String, Object...)}. */
  public static void log(String text, Object... arguments) {
    JobContext job = JobContext.CURRENT.get();
    if (job == null) {
      LOG.info(text, arguments);
    } else {
      job.log(text, arguments);
    }
  }

  public static void log(Throwable error) {
    JobContext job = JobContext.CURRENT.get();
    if (job == null) {
      LOG.warn(error.toString(), error);
    } else {
      job.log(error);
    }
  }

  public static void handleSuccess() {
    handleSuccess(null);
  }

  /** Sets the result for when the handler returns. The last call counts. */
  public static void handleSuccess(String message) {
    context().setVerdict(Ending.succeeded(message));
  }

  public static void handleFail() {
    handleFail(null);
  }

  /** Sets the result for when the handler returns. The last call counts. */
  public static void handleFail(String message) {
    context().setVerdict(Ending.failed(message));
  }
}
