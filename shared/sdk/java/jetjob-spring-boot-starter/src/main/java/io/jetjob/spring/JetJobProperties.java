package io.jetjob.spring;

import static java.util.stream.Collectors.joining;

import io.jetjob.JobExecutor;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.core.env.Environment;

/**
 * The properties under {@code jetjob}, which spring-configuration-metadata.json describes. They are
 * text, since the SDK reads them as the jetjob command does.
 */
final class JetJobProperties {
  static final String[] NAMES = {
    "app",
    "name",
    "data-dir",
    "concurrency",
    "grace",
    "log-limit",
    "labels",
    "reserved",
    "nats",
    "nats-user",
    "nats-password",
    "nats-token",
    "nats-creds",
    "nats-nkey",
    "nats-tls-ca",
    "nats-tls-cert",
    "nats-tls-key",
    "nats-tls-first",
    "nats-domain"
  };

  private JetJobProperties() {}

  /** A builder that has the process's environment, with these properties as its variables. */
  static JobExecutor.Builder builder(Environment spring) {
    Binder binder = Binder.get(spring);
    Map<String, String> variables = new HashMap<>(System.getenv());
    for (String name : NAMES) {
      String variable = "JETJOB_" + name.toUpperCase(Locale.ROOT).replace('-', '_');
      variables.put(variable, binder.bind("jetjob." + name, String.class).orElse(null));
    }
    variables.computeIfAbsent("JETJOB_APP", unset -> spring.getProperty("spring.application.name"));
    variables.computeIfAbsent("JETJOB_LABELS", unset -> labelsOfMap(binder));
    variables.values().removeIf(Objects::isNull);
    return JobExecutor.builder().environment(variables);
  }

  private static String labelsOfMap(Binder binder) {
    return binder
        .bind("jetjob.labels", Bindable.mapOf(String.class, String.class))
        .map(map -> map.entrySet().stream().map(label -> label.getKey() + "=" + label.getValue()))
        .map(pairs -> pairs.collect(joining(",")))
        .orElse(null);
  }
}
