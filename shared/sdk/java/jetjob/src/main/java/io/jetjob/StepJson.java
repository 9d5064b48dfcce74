package io.jetjob;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonDeserializer;
import com.google.gson.JsonNull;
import com.google.gson.JsonPrimitive;
import com.google.gson.JsonSerializer;
import com.google.gson.ToNumberPolicy;
import com.google.gson.reflect.TypeToken;
import com.google.gson.stream.JsonReader;
import java.io.IOException;
import java.io.StringReader;
import java.io.StringWriter;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.time.YearMonth;
import java.time.temporal.Temporal;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** The inputs, item and output of a workflow's step, between JSON and a handler's types. */
final class StepJson {
  private static final Gson JSON = gson();

  private StepJson() {}

  static <T> T read(String what, String json, TypeToken<T> type) {
    return read(what, new JsonReader(new StringReader(json)), type);
  }

  /** Skips over the other inputs, which may be large. */
  static <T> T readInput(String inputs, String name, TypeToken<T> type) {
    List<String> names = new ArrayList<>();
    try (JsonReader reader = new JsonReader(new StringReader(inputs))) {
      for (reader.beginObject(); reader.hasNext(); reader.skipValue()) {
        String next = reader.nextName();
        if (next.equals(name)) {
          return read("the input \"" + name + "\"", reader, type);
        }
        names.add(next);
      }
    } catch (IOException error) {
      throw new JobFailure("cannot read the inputs: " + reason(error));
    }
    String known = names.isEmpty() ? "none" : String.join(", ", names);
    throw new JobFailure("\"" + name + "\" is not an input of this step, which has " + known);
  }

  static String write(Object value) {
    String json;
    try {
      json = strictly(value);
    } catch (IOException | RuntimeException error) {
      throw unwritable(reason(error));
    } catch (StackOverflowError endless) {
      throw unwritable("it has a cycle");
    }
    if (json.equals("null") && value != null && !(value instanceof JsonNull)) {
      throw unwritable("Gson leaves out an anonymous or local class");
    }
    if (!UTF_8.newEncoder().canEncode(json)) {
      throw unwritable("it has a lone surrogate");
    }
    return json;
  }

  /** Gson's own calls are lenient, and Spring Boot 2.7 has a Gson that cannot be told otherwise. */
  private static String strictly(Object value) throws IOException {
    StringWriter json = new StringWriter();
    JSON.getAdapter(Object.class).write(JSON.newJsonWriter(json), value);
    return json.toString();
  }

  private static <T> T read(String what, JsonReader reader, TypeToken<T> type) {
    T value;
    try {
      value = JSON.getAdapter(type).read(reader);
    } catch (IOException | RuntimeException error) {
      throw new JobFailure("cannot read " + what + ": " + reason(error));
    }
    if (value == null && type.getRawType().isPrimitive()) {
      throw new JobFailure("cannot read " + what + ": it is null, and no " + type);
    }
    return value;
  }

  private static JobFailure unwritable(String why) {
    return new JobFailure("the output cannot be made JSON: " + why);
  }

  /** Gson's second line is a link to its manual. */
  private static String reason(Throwable error) {
    return String.valueOf(error.getMessage()).split("\\R", 2)[0];
  }

  private static Gson gson() {
    GsonBuilder builder =
        new GsonBuilder()
            .setObjectToNumberStrategy(ToNumberPolicy.LONG_OR_DOUBLE)
            .serializeNulls()
            .disableHtmlEscaping();
    // Gson has no form of its own for these.
    Map<Class<?>, Function<String, Temporal>> times = new HashMap<>();
    times.put(Instant.class, Instant::parse);
    times.put(LocalDate.class, LocalDate::parse);
    times.put(LocalDateTime.class, LocalDateTime::parse);
    times.put(OffsetDateTime.class, OffsetDateTime::parse);
    times.put(YearMonth.class, YearMonth::parse);
    times.forEach(
        (type, parse) -> {
          JsonSerializer<Temporal> writer =
              (time, as, context) -> new JsonPrimitive(time.toString());
          JsonDeserializer<Temporal> reader =
              (json, as, context) -> parse.apply(json.getAsString());
          builder.registerTypeAdapter(type, writer).registerTypeAdapter(type, reader);
        });
    return builder.create();
  }
}
