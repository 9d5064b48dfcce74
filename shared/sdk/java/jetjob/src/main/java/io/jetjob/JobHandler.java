package io.jetjob;

/** The work of a job. Each attempt has a thread to itself, so a handler may block. */
@FunctionalInterface
public interface JobHandler {
  /**
   * Runs one attempt.
   *
   * @return the message of its success, or null for none
   * @throws Exception to fail the attempt; see {@link JobFailure}
   */
  String run(JobContext job) throws Exception;
}
