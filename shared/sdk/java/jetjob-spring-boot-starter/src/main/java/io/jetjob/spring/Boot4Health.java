package io.jetjob.spring;

import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** The health indicator, for the package that Spring Boot 4 has that API in. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnClass(HealthIndicator.class)
@ConditionalOnProperty(name = "management.health.jetjob.enabled", matchIfMissing = true)
final class Boot4Health {
  @Bean
  HealthIndicator jetjobHealthIndicator(JetJobLifecycle executor) {
    return () -> {
      JetJobLifecycle.Report report = executor.report();
      return (report.isUp ? Health.up() : Health.down()).withDetails(report.details).build();
    };
  }
}
