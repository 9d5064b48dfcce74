package io.jetjob.spring;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.gson.JsonParser;
import com.google.gson.JsonPrimitive;
import io.jetjob.JetJobException;
import io.jetjob.JetJobHelper;
import io.jetjob.JobContext;
import io.jetjob.Tasks;
import io.jetjob.TestJob;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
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
import org.springframework.util.StreamUtils;

/**
 * Runs on Spring Boot 2, 3 and 4, and on Java 8, so it names none of the classes that moved between
 * them.
 */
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
    try (ServerSocket silent = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      String server = "nats://127.0.0.1:" + silent.getLocalPort();
      String yaml =
          String.join(
              "\n",
              "spring:",
              "  application.name: billing",
              "  main.lazy-initialization: true",
              "jetjob:",
              "  name: worker",
              "  nats: " + server,
              "  nats-token: hunter2",
              "  dataDir: " + directory.resolve("data"),
              "  concurrency: 4",
              "  grace: 1m 30s",
              "  log-limit: 64KiB");
      Path file = Files.write(directory.resolve("application.yml"), yaml.getBytes(UTF_8));
      JetJobLifecycle executor;
      try (ConfigurableApplicationContext context =
          SpringApplication.run(Application.class, "--spring.config.location=" + file)) {
        executor = context.getBean(JetJobLifecycle.class);
        assertTrue(executor.isRunning());
        assertTrue(Files.exists(directory.resolve("data/executor.lock")));

        Object health = health(context);
        assertEquals("DOWN", call(health, "getStatus").toString());
        String details = call(health, "getDetails").toString();
        assertTrue(details.contains("state=connecting") && details.contains(server), details);

        checkHandlers(JetJobMethods.find(context.getBeanFactory()));
      }
      assertFalse(executor.isRunning());
    }
  }

  private static void checkHandlers(Map<String, JetJobMethods.Found> handlers) {
    assertEquals("[context, params, ported, step]", handlers.keySet().toString());
    TestJob step = TestJob.withParams("").input("extract", 3);
    assertEquals(4, step.run(handlers.get("step").handler).output(int.class));
    String[][] messages = {
      {"ported", "no 3"}, {"context", "java.io.IOException: disk 3"}, {"params", "wrote 3"}
    };
    for (String[] expected : messages) {
      TestJob.Result result = TestJob.withParams("3").run(handlers.get(expected[0]).handler);
      assertEquals(expected[1], result.message());
      assertEquals("advised", result.log().get(0));
      assertTrue(handlers.get(expected[0]).jobs.isEmpty());
    }
    TestJob.Result notJson =
        step.run(
            job -> {
              job.setOutput(new JsonPrimitive(Double.NaN));
              return null;
            });
    assertTrue(notJson.message().contains("cannot be made JSON"), notJson.message());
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
    RuntimeException failure =
        assertThrows(RuntimeException.class, () -> start(Jobs.class, "jetjob.app", "a.b"));
    assertEquals(JetJobException.class, NestedExceptionUtils.getRootCause(failure).getClass());
    String analysis = new JetJobFailureAnalyzer().analyze(failure).getDescription();
    assertTrue(analysis.contains("app (JETJOB_APP) must be"));

    try (ConfigurableApplicationContext context =
        start(Jobs.class, "jetjob.app", "a.b", "jetjob.enabled", "false")) {
      assertTrue(context.getBeansOfType(JetJobLifecycle.class).isEmpty());
      assertEquals(1, context.getBeanNamesForType(Tasks.class).length);
    }
  }

  @Test
  void labelsAreATextOrAMap() {
    String[][] cases = {
      {"jetjob.labels", "gpu=a,gpu=b", "gpu two values"},
      {"jetjob.labels.gpu", "a 100", "unlike gpu=a 100"},
      {"jetjob.reserved", "true", "needs at least one label"}
    };
    for (String[] wrong : cases) {
      String message =
          refusal(Jobs.class, "jetjob.app", "a", "jetjob.name", "w", wrong[0], wrong[1]);
      assertTrue(message.contains(wrong[2]), message);
    }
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

  static class WrongCron {
    @JetJob(value = "statements", cron = "0 0 25 * * *")
    void run() {}
  }

  static class TwoSchedules {
    @JetJob(value = "h", cron = "@daily", fixedRate = 1)
    void run() {}
  }

  @Test
  void aMethodThatCannotBeAHandlerIsNamed() {
    Map<Class<?>, String> cases = new HashMap<>();
    cases.put(Twice.class, "and so has");
    cases.put(TakesANumber.class, "must take nothing");
    cases.put(ReturnsAFuture.class, "must return void or String");
    cases.put(RunsElsewhere.class, "must not be @Async");
    cases.put(WrongCron.class, "the handler \"statements\": cron \"0 0 25 * * *\"");
    cases.put(TwoSchedules.class, "only one of");
    cases.forEach(
        (bean, expected) -> {
          String message = refusal(bean);
          assertTrue(message.contains(expected), message);
          assertTrue(message.contains(bean.getSimpleName()), message);
        });
  }

  static class Declares {
    @JetJob(value = "h", cron = "${cron}", zone = "GMT+8", retries = 0, timeout = "PT1M")
    @JetJob(value = "h", name = "off", cron = "${absent:-}", retries = 3)
    @JetJob(value = "h", name = "a", fixedRate = 2, timeUnit = TimeUnit.MINUTES)
    @JetJob(value = "h", name = "b", fixedRateString = "${absent:1500}")
    @JetJob(value = "h", name = "c", fixedDelayString = "30s")
    @JetJob(
        value = "h",
        name = "d",
        fields = {"shards=${absent:2}", "owner=me", "tags=[\"x\"]"})
    void run() {}
  }

  @Test
  void annotationsDeclareJobs() {
    try (ConfigurableApplicationContext context =
        start(Declares.class, "jetjob.enabled", "false", "cron", "0 30 9 * * 1-2")) {
      assertEquals(
          "[{'schedule':{'cron':'0 30 9 ? * MON,TUE','tz':'Etc/GMT-8'},'retries':0,'timeout':'60s'},"
              + " {'schedule':{'every':'120s'},'name':'a'},"
              + " {'schedule':{'every':'1s 500ms'},'name':'b'},"
              + " {'schedule':{'delay':'30s'},'name':'c'},"
              + " {'name':'d','shards':2,'owner':'me','tags':['x']}]",
          JetJobMethods.find(context.getBeanFactory()).get("h").jobs.toString().replace('"', '\''));
    }
  }

  @Test
  void editorsGetMetadata() throws IOException {
    URL jar = JetJob.class.getProtectionDomain().getCodeSource().getLocation();
    try (URLClassLoader classes = new URLClassLoader(new URL[] {jar}, null);
        InputStream file =
            classes.getResourceAsStream("META-INF/spring-configuration-metadata.json")) {
      String metadata = JsonParser.parseString(StreamUtils.copyToString(file, UTF_8)).toString();
      for (String name : JetJobProperties.NAMES) {
        assertTrue(metadata.contains("\"jetjob." + name + '"'), name);
      }
    }
  }

  private static String refusal(Class<?> bean, String... properties) {
    RuntimeException failure = assertThrows(RuntimeException.class, () -> start(bean, properties));
    return NestedExceptionUtils.getMostSpecificCause(failure).getMessage();
  }

  private static ConfigurableApplicationContext start(Class<?> bean, String... pairs) {
    Map<String, Object> properties = new HashMap<>();
    for (int at = 0; at < pairs.length; at += 2) {
      properties.put(pairs[at], pairs[at + 1]);
    }
    AnnotationConfigApplicationContext context = new AnnotationConfigApplicationContext();
    context
        .getEnvironment()
        .getPropertySources()
        .addFirst(new MapPropertySource("test", properties));
    context.register(JetJobAutoConfiguration.class, bean);
    context.refresh();
    return context;
  }
}
