package io.jetjob.spring;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.jetjob.JetJobException;
import io.jetjob.JetJobHelper;
import io.jetjob.JobContext;
import io.jetjob.JobHandler;
import io.jetjob.TestJob;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import org.aopalliance.intercept.MethodInterceptor;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.core.env.MapPropertySource;
import org.springframework.scheduling.annotation.Async;

/** Runs on Spring Boot 3 and 4, so it names none of the classes that moved between them. */
final class StarterTest {
  @TempDir Path directory;

  static class Jobs {
    @JetJob("ported")
    void ported() {
      JetJobHelper.handleFail("no " + JetJobHelper.getJobParam());
    }

    @JetJob("context")
    String context(JobContext job) throws IOException {
      throw new IOException("disk " + job.params());
    }

    @JetJob("params")
    String params(String params) {
      return "wrote " + params;
    }

    @JetJob("step")
    void step() {
      JobContext job = JetJobHelper.context();
      job.setOutput(job.input("extract", int.class) + 1);
    }
  }

  @Configuration(proxyBeanMethods = false)
  @EnableAutoConfiguration
  static class Application {
    @Bean
    Jobs jobs() {
      ProxyFactory proxy = new ProxyFactory(new Jobs());
      proxy.addAdvice(
          (MethodInterceptor)
              call -> {
                JetJobHelper.log("advised");
                return call.proceed();
              });
      return (Jobs) proxy.getProxy();
    }
  }

  @Test
  void anApplicationIsSetUpFromYamlAndStartsWhileNatsIsSilent() throws Exception {
    try (var silent = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      String server = "nats://127.0.0.1:" + silent.getLocalPort();
      String yaml =
          """
          spring:
            application.name: billing
            main.lazy-initialization: true
          jetjob:
            name: worker
            nats: %s
            nats-token: hunter2
            data-dir: %s
            concurrency: 4
            grace: 1m 30s
            log-limit: 64KiB
          """
              .formatted(server, directory.resolve("data"));
      Path file = Files.writeString(directory.resolve("application.yml"), yaml);
      JetJobLifecycle executor;
      try (var context =
          SpringApplication.run(Application.class, "--spring.config.location=" + file)) {
        executor = context.getBean(JetJobLifecycle.class);
        assertTrue(executor.isRunning());
        assertTrue(Files.exists(directory.resolve("data/executor.lock")));
        assertFalse(context.getBean(JetJobProperties.class).toString().contains("hunter2"));

        Object health = health(context);
        assertEquals("DOWN", call(health, "getStatus").toString());
        String details = call(health, "getDetails").toString();
        assertTrue(details.contains("state=connecting") && details.contains(server), details);

        checkHandlers(JetJobMethods.find(context.getBeanFactory()));
      }
      assertFalse(executor.isRunning());
    }
  }

  private static void checkHandlers(Map<String, JobHandler> handlers) {
    TestJob step = TestJob.withParams("").input("extract", 3);
    assertEquals(4, step.run(handlers.remove("step")).output(int.class));
    var messages =
        Map.of("ported", "no 3", "context", "java.io.IOException: disk 3", "params", "wrote 3");
    assertEquals(messages.keySet(), handlers.keySet());
    handlers.forEach(
        (name, handler) -> {
          TestJob.Result result = TestJob.withParams("3").run(handler);
          assertEquals(messages.get(name), result.message());
          assertEquals("advised", result.log().get(0));
        });
  }

  private static Object health(ConfigurableApplicationContext context) throws Exception {
    Object endpoint = context.getBean("healthEndpoint");
    Object path = new String[] {"jetjob"};
    return endpoint.getClass().getMethod("healthForPath", String[].class).invoke(endpoint, path);
  }

  private static Object call(Object target, String getter) throws Exception {
    return target.getClass().getMethod(getter).invoke(target);
  }

  @Test
  void aWrongSettingStopsTheStartUnlessTheExecutorIsTurnedOff() {
    var properties = Map.<String, Object>of("jetjob.app", "a.b");
    var failure = assertThrows(RuntimeException.class, () -> start(properties, Jobs.class));
    assertEquals(JetJobException.class, NestedExceptionUtils.getRootCause(failure).getClass());
    var analysis = new JetJobFailureAnalyzer().analyze(failure);
    assertTrue(analysis.getDescription().contains("app (JETJOB_APP) must be"));

    try (var context = start(Map.of("jetjob.app", "a.b", "jetjob.enabled", false), Jobs.class)) {
      assertEquals(Map.of(), context.getBeansOfType(JetJobLifecycle.class));
    }
  }

  @Test
  void labelsAreATextOrAMap() {
    Map.of(
            "jetjob.labels", List.of("gpu=a,gpu=b", "gpu two values"),
            "jetjob.labels.gpu", List.of("a 100", "unlike gpu=a 100"),
            "jetjob.reserved", List.of("true", "needs at least one label"))
        .forEach(
            (property, wrong) -> {
              var properties =
                  Map.<String, Object>of(
                      "jetjob.app", "a", "jetjob.name", "w", property, wrong.get(0));
              var failure =
                  assertThrows(RuntimeException.class, () -> start(properties, Jobs.class));
              String message = NestedExceptionUtils.getRootCause(failure).getMessage();
              assertTrue(message.contains(wrong.get(1)), message);
            });
  }

  static class Twice extends Jobs {
    @JetJob("params")
    void again() {}
  }

  static class TakesANumber {
    @JetJob("h")
    void run(int count) {}
  }

  static class ReturnsAFuture {
    @JetJob("h")
    Future<String> run() {
      return null;
    }
  }

  static class RunsElsewhere {
    @Async
    @JetJob("h")
    void run() {}
  }

  @Test
  void aMethodThatCannotBeAHandlerIsNamed() {
    Map.of(
            Twice.class, "and so has",
            TakesANumber.class, "must take nothing",
            ReturnsAFuture.class, "must return void or String",
            RunsElsewhere.class, "must not be @Async")
        .forEach(
            (bean, expected) -> {
              var failure = assertThrows(RuntimeException.class, () -> start(Map.of(), bean));
              String message = NestedExceptionUtils.getRootCause(failure).getMessage();
              assertTrue(message.contains(expected), message);
              assertTrue(message.contains(bean.getSimpleName()), message);
            });
  }

  @Test
  void editorsGetMetadata() throws IOException {
    var jar = JetJob.class.getProtectionDomain().getCodeSource().getLocation();
    try (var classes = new URLClassLoader(new URL[] {jar}, null);
        InputStream file =
            classes.getResourceAsStream("META-INF/spring-configuration-metadata.json")) {
      String metadata = new String(file.readAllBytes(), UTF_8);
      for (String expected :
          List.of("jetjob.nats-tls-ca", "Defaults to 64", "management.health.jetjob.enabled")) {
        assertTrue(metadata.contains(expected), expected);
      }
    }
  }

  private static ConfigurableApplicationContext start(
      Map<String, Object> properties, Class<?> bean) {
    var context = new AnnotationConfigApplicationContext();
    context
        .getEnvironment()
        .getPropertySources()
        .addFirst(new MapPropertySource("test", properties));
    context.register(JetJobAutoConfiguration.class, bean);
    context.refresh();
    return context;
  }
}
