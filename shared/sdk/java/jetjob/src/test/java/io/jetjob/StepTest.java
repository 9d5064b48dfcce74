package io.jetjob;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.gson.JsonObject;
import com.google.gson.JsonPrimitive;
import com.google.gson.reflect.TypeToken;
import io.jetjob.Ticket.Kind;
import java.nio.file.Path;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

final class StepTest {
  private static final String STEP =
      ", \"step\": {\"name\": \"send\", \"inputs\": 0, \"item\": \"7\", \"item_index\": 0}";
  private static final Extract EXTRACT = new Extract(3, LocalDate.of(2026, 12, 1));

  @TempDir Path directory;

  record Extract(int rows, LocalDate day) {}

  private static TestJob step() {
    return TestJob.withParams("").input("quiet", null).input("extract", EXTRACT);
  }

  private static JobHandler giving(Function<JobContext, Object> output) {
    return job -> {
      job.setOutput(output.apply(job));
      return "done";
    };
  }

  private static void assertFails(String message, TestJob.Result result) {
    assertEquals(Outcome.FAILED, result.outcome());
    assertTrue(result.message().startsWith(message), result.message());
  }

  private static JsonObject lastReport(Rig rig) {
    return rig.last(Kind.CALLBACK)
        .json()
        .getAsJsonObject()
        .getAsJsonArray("results")
        .get(0)
        .getAsJsonObject();
  }

  @Test
  void aStepReadsTypedInputsAndItsItemAndSetsAnOutput() {
    assertEquals(
        EXTRACT,
        step().run(giving(job -> job.input("extract", Extract.class))).output(Extract.class));
    assertEquals(
        Optional.of("{\"quiet\":null,\"extract\":{\"rows\":3,\"day\":\"2026-12-01\"}}"),
        step().run(giving(job -> job.inputs(Map.class))).outputJson());
    JobHandler item =
        job ->
            job.step().get()
                + job.itemIndex().getAsInt()
                + job.item(new TypeToken<List<Extract>>() {}).get(0).rows();
    assertEquals("send23", step().step("send").item(2, List.of(EXTRACT)).run(item).message());
  }

  @Test
  void whatCannotBeReadIsNamed() {
    assertFails(
        "\"extrct\" is not an input of this step, which has quiet, extract",
        step().run(giving(job -> job.input("extrct", Object.class))));
    assertFails(
        "cannot read the input \"extract\": ",
        step().run(giving(job -> job.input("extract", String[].class))));
    assertFails(
        "cannot read the input \"quiet\": it is null",
        step().run(giving(job -> job.input("quiet", int.class))));
    assertFails(
        "cannot read the item: ", step().item(0, 1.5).run(giving(job -> job.item(int.class))));
    assertFails("there is no item", step().run(giving(job -> job.item(Object.class))));
    assertFails(
        "there are no inputs", TestJob.withParams("").run(giving(job -> job.inputs(Map.class))));
  }

  @Test
  void anOutputThatIsNoJsonFailsAStepAndNotAPlainJob() {
    List<Object> cycle = new ArrayList<>();
    cycle.add(cycle);
    for (Object value :
        List.of(
            List.of(Double.NaN), new JsonPrimitive(Double.NaN), cycle, "\ud800", new Object() {})) {
      assertFails("the output cannot be made JSON: ", step().run(giving(job -> value)));
      var plain =
          new TestJob.Result(Outcome.SUCCEEDED, "done", Optional.empty(), List.of(), List.of());
      assertEquals(plain, TestJob.withParams("").run(giving(job -> value)));
    }
  }

  @Test
  void aFailureHasNoOutput() {
    JobHandler handler =
        job -> {
          job.setOutput(1);
          throw new JobFailure("late");
        };
    assertEquals(Optional.empty(), step().run(handler).outputJson());
  }

  @Test
  void aStepOfAnotherAppsJobLogsUnderTheExecutorsApp() {
    JobHandler handler =
        job -> {
          job.log("{}", job.input("extract", int.class));
          return null;
        };
    try (Rig rig = new Rig(directory, "new", 4, handler)) {
      rig.grant(rig.offer("a"), "a", STEP, "finance/close");
      rig.runHandler();
      assertEquals("jetjob.log.billing.close", rig.last(Kind.LOG).subject());
      String chunk = rig.last(Kind.LOG).json().toString();
      assertTrue(
          chunk.contains("\"step\":\"send\",\"item\":0") && chunk.contains("\"text\":\"3\""),
          chunk);
      assertEquals("true", rig.last(Kind.HEARTBEAT).field("steps"));

      rig.grant(rig.offer("plain"), "plain", "", "finance/close");
      rig.grant(rig.offer("b"), "b", ", \"step\": {\"name\": \"send\", \"inputs\": 1}");
      assertEquals(0, rig.started.size());
      assertEquals("handed_back", lastReport(rig).get("outcome").getAsString());
    }
  }

  @Test
  void anOutputOverTheLimitIsReportedByItsSize() {
    var outputs = List.of("x".repeat(65_534), "账".repeat(22_000)).iterator();
    try (Rig rig = new Rig(directory, "new", 4, giving(job -> outputs.next()))) {
      rig.grant(rig.offer("a"), "a", STEP);
      rig.runHandler();
      assertEquals(65_536, lastReport(rig).get("output").getAsString().length());
      rig.store(Kind.CALLBACK);
      rig.grant(rig.offer("b"), "b", STEP);
      rig.runHandler();
      assertEquals(66_002, lastReport(rig).get("output_bytes").getAsInt());
      assertEquals(null, lastReport(rig).get("output"));
    }
  }

  @Test
  void unsentOutputsAreBoundedAndTheirListsFitAMessage() {
    try (Rig rig = new Rig(directory, "new", 4, giving(job -> "\"".repeat(32_767)))) {
      for (int number = 0; number < 512; number++) {
        rig.grant(rig.offer("a" + number), "a" + number, STEP);
        rig.runHandler();
      }
      rig.offer("full");
      assertEquals("[full]", rig.last(Kind.START).field("hand_back"));
      rig.store(Kind.CALLBACK);
      assertTrue(rig.last(Kind.CALLBACK).json().toString().length() < 512 * 1024);
      rig.offer("room");
      assertEquals("[room]", rig.last(Kind.START).field("start"));
    }
  }
}
