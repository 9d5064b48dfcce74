package io.jetjob;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongConsumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(value = 30, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
final class RequestsTest {
  private final AtomicLong now = new AtomicLong();
  private final Requests requests = new Requests(new Identity("shop", "me"), now::get);
  private final Tasks tasks = new Tasks(requests);
  private final List<String> sent = new ArrayList<>();

  /** {@code admin} gets the number of each request that is sent. */
  private void connect(LongConsumer admin) {
    requests.connected(
        (subject, payload, ticket) -> {
          assertEquals("jetjob.start.shop.admin", subject);
          sent.add(new String(payload, UTF_8));
          admin.accept(ticket.number);
        });
  }

  private void answer(long number, Map<String, ?> response) {
    requests.answered(number, Rig.message(Admins.Response.class, response));
  }

  @Test
  void aRequestIsRepeatedUnchangedAndAnInterruptIsKept() {
    connect(
        number -> {
          switch (sent.size()) {
            case 1 -> now.addAndGet(2000);
            case 2 -> requests.answered(number, null);
            case 3 -> answer(number, Map.of("error", Map.of("code", "unavailable")));
            default ->
                answer(number, Map.of("tasks", List.of(Map.of("key", "k", "status", "fired"))));
          }
          now.addAndGet(250);
        });
    Thread.currentThread().interrupt();
    Task task = tasks.cancel("close", "k");
    assertTrue(Thread.interrupted());
    assertEquals(Task.Status.FIRED, task.status());
    String request =
        "{'executor':'me','number':1,'ask':{'cancel_tasks':{'job':'close','keys':['k']}}}";
    assertEquals(Collections.nCopies(4, request.replace('\'', '"')), sent);
  }

  @Test
  void silenceAndClosingLeaveTheOutcomeOpen() {
    connect(number -> now.addAndGet(2000));
    var silence = assertThrows(RequestException.class, () -> tasks.get("close", "k"));
    assertEquals("unavailable", silence.code());
    assertTrue(silence.getMessage().contains("may or may not"), silence.getMessage());
    assertEquals(5, sent.size());

    connect(number -> requests.close());
    var closed = assertThrows(RequestException.class, () -> tasks.get("close", "k"));
    assertTrue(closed.getMessage().contains("is closed"), closed.getMessage());
  }

  @Test
  void whatCannotBeSentIsRefusedAtOnce() {
    for (String key : List.of("\ud800", "x".repeat(1 << 20))) {
      assertEquals(
          "invalid", assertThrows(RequestException.class, () -> tasks.get("j", key)).code());
    }
  }

  @Test
  void aListIsPartedByItsSizeToo() {
    connect(number -> answer(number, Map.of()));
    var task = NewTask.after("k", Duration.ZERO).params("x".repeat(16 * 1024));
    tasks.scheduleAll("close", Collections.nCopies(40, task));
    assertEquals(
        List.of(6, 6, 6, 6, 6, 6, 4),
        sent.stream().map(it -> it.split("after_ms").length - 1).toList());
  }
}
