package io.jetjob.spring;

import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.core.env.Environment;

/**
 * The executor's settings. They are text, since the SDK reads them as the jetjob command does.
 *
 * @param enabled Whether to run an executor.
 * @param app App whose jobs this executor runs. Defaults to spring.application.name.
 * @param name Label for people. Defaults to the host's name.
 * @param dataDir Directory where results wait while NATS is away. Defaults to one in the user's
 *     state directory.
 * @param concurrency How many handlers run at once, from 1 to 10000. Defaults to 64.
 * @param grace How long handlers may go on at shutdown, such as 1m 30s. Defaults to 30s.
 * @param logLimit Size at which an attempt's log is cut, in bytes, KiB, MiB or GiB. Defaults to
 *     16MiB.
 * @param labels Labels that work can ask for, such as region=east,gpu=a100.
 * @param reserved Whether to take only work that names all of the labels. Defaults to false.
 * @param nats NATS servers with commas between, such as nats://127.0.0.1:4222.
 * @param natsUser User to log in to NATS as.
 * @param natsPassword Password of that user.
 * @param natsToken Token to log in to NATS with.
 * @param natsCreds Path of a NATS credentials file to log in with.
 * @param natsTlsCa Path of the certificates (PEM) to trust in place of the JVM's.
 * @param natsTlsCert Path of the client certificate (PEM) to show NATS.
 * @param natsTlsKey Path of the client certificate's private key (PEM).
 */
@ConfigurationProperties("jetjob")
record JetJobProperties(
    @DefaultValue("true") boolean enabled,
    String app,
    String name,
    String dataDir,
    String concurrency,
    String grace,
    String logLimit,
    String labels,
    String reserved,
    String nats,
    String natsUser,
    String natsPassword,
    String natsToken,
    String natsCreds,
    String natsTlsCa,
    String natsTlsCert,
    String natsTlsKey) {

  /** The process's environment, with these settings as its variables. */
  Map<String, String> environment(Environment spring) {
    Map<String, String> variables = new HashMap<>(System.getenv());
    variables.put("JETJOB_APP", app == null ? spring.getProperty("spring.application.name") : app);
    variables.put("JETJOB_NAME", name);
    variables.put("JETJOB_DATA_DIR", dataDir);
    variables.put("JETJOB_CONCURRENCY", concurrency);
    variables.put("JETJOB_GRACE", grace);
    variables.put("JETJOB_LOG_LIMIT", logLimit);
    variables.put("JETJOB_LABELS", labels == null ? labelsOfMap(spring) : labels);
    variables.put("JETJOB_RESERVED", reserved);
    variables.put("JETJOB_NATS", nats);
    variables.put("JETJOB_NATS_USER", natsUser);
    variables.put("JETJOB_NATS_PASSWORD", natsPassword);
    variables.put("JETJOB_NATS_TOKEN", natsToken);
    variables.put("JETJOB_NATS_CREDS", natsCreds);
    variables.put("JETJOB_NATS_TLS_CA", natsTlsCa);
    variables.put("JETJOB_NATS_TLS_CERT", natsTlsCert);
    variables.put("JETJOB_NATS_TLS_KEY", natsTlsKey);
    variables.values().removeIf(Objects::isNull);
    return variables;
  }

  /** A field cannot be both a map and the text of JETJOB_LABELS, so a map is bound apart. */
  private static String labelsOfMap(Environment spring) {
    return Binder.get(spring)
        .bind("jetjob.labels", Bindable.mapOf(String.class, String.class))
        .map(map -> map.entrySet().stream().map(label -> label.getKey() + "=" + label.getValue()))
        .map(pairs -> String.join(",", pairs.toList()))
        .orElse(null);
  }

  /** Leaves the secrets out. */
  @Override
  public String toString() {
    return "JetJobProperties[app=" + app + ", name=" + name + "]";
  }
}
