package io.jetjob;

import java.util.Locale;

/** A setting, which has a variable of its own. */
enum Setting {
  APP,
  NAME,
  DATA_DIR,
  CONCURRENCY,
  GRACE,
  LOG_LIMIT,
  LABELS,
  RESERVED,
  NATS,
  NATS_USER,
  NATS_PASSWORD,
  NATS_TOKEN,
  NATS_CREDS,
  NATS_NKEY,
  NATS_TLS_CA,
  NATS_TLS_CERT,
  NATS_TLS_KEY,
  NATS_TLS_FIRST,
  NATS_DOMAIN;

  String variable() {
    return "JETJOB_" + name();
  }

  JetJobException problem(String what) {
    return new JetJobException(this + " " + what);
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-') + " (" + variable() + ")";
  }
}
