package io.jetjob.spring;

import io.jetjob.JetJobException;
import org.springframework.boot.diagnostics.AbstractFailureAnalyzer;
import org.springframework.boot.diagnostics.FailureAnalysis;

/** Shows why the executor could not start, in place of Spring's stack trace. */
final class JetJobFailureAnalyzer extends AbstractFailureAnalyzer<JetJobException> {
  @Override
  protected FailureAnalysis analyze(Throwable failure, JetJobException cause) {
    return new FailureAnalysis(
        "The jetjob executor cannot start: " + cause.getMessage(),
        "Its settings are the properties under jetjob. Set jetjob.enabled=false to run without it.",
        cause);
  }
}
