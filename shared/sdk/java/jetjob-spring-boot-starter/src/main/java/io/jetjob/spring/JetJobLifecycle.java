package io.jetjob.spring;

import io.jetjob.JobExecutor;
import io.jetjob.JobExecutor.State;
import io.jetjob.JobExecutor.Status;
import io.jetjob.JobOptions;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.context.SmartLifecycle;
import org.springframework.core.env.Environment;

/**
 * Runs the executor in the last phase, so that it starts after the application's other beans and
 * stops before them. Stopping blocks, so Spring's timeout for a phase does not cut the grace short.
 */
final class JetJobLifecycle implements SmartLifecycle {
  private final ConfigurableListableBeanFactory beans;
  private final Environment environment;
  private volatile JobExecutor executor;

  /** {@code isUp} also holds while it is drained, which is no reason to restart it. */
  static final class Report {
    final boolean isUp;
    final Map<String, Object> details;

    Report(boolean isUp, Map<String, Object> details) {
      this.isUp = isUp;
      this.details = details;
    }
  }

  JetJobLifecycle(ConfigurableListableBeanFactory beans, Environment environment) {
    this.beans = beans;
    this.environment = environment;
  }

  @Override
  public void start() {
    JobExecutor.Builder builder = JetJobProperties.builder(environment);
    JetJobMethods.find(beans)
        .forEach(
            (name, found) ->
                builder.handler(name, found.handler, found.jobs.toArray(new JobOptions[0])));
    executor = builder.start();
  }

  @Override
  public void stop() {
    executor.close();
  }

  @Override
  public boolean isRunning() {
    return executor != null && executor.status().state() != State.STOPPED;
  }

  Report report() {
    Status status = executor == null ? new Status(State.STOPPED, 0, 0, "") : executor.status();
    Map<String, Object> details = new LinkedHashMap<>();
    details.put("state", status.state().name().toLowerCase(Locale.ROOT));
    details.put("running", status.running());
    details.put("unsentResults", status.unsentResults());
    if (!status.problem().isEmpty()) {
      details.put("problem", status.problem());
    }
    return new Report(status.state() == State.ONLINE || status.state() == State.DRAINING, details);
  }
}
