package io.jetjob;

import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The SDK's own messages. They share one logger, so that one setting controls them all. */
final class SdkLog {
  static final Logger LOG = LoggerFactory.getLogger("io.jetjob.JobExecutor");

  private SdkLog() {}
}
