package dev.bulkhead.runtime.usage;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.fasterxml.jackson.core.JacksonException;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.LineFile;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/** The lines of the usage store. docs/usage.md describes them. */
final class UsageLines {
    private static final int VERSION = 1;
    private static final JsonMapper JSON =
            JsonMapper.builder().enable(JsonWriteFeature.ESCAPE_NON_ASCII).build();

    /** Some hours in a row, by number. */
    record Hours(long first, long count) {}

    /**
     * The first line of a file of sums.
     *
     * @param endHour the first hour after all that it has
     * @param damaged how many lines of its journal could not be read
     */
    record Header(long firstHour, long endHour, long damaged) {}

    private UsageLines() {}

    static byte[] ran(Account account, long from, long to, int cpus, long memoryBytes, long sent, long received)
            throws IOException {
        return bytes(line("ran", account)
                .put("from", from)
                .put("to", to)
                .put("cpus", cpus)
                .put("memory_bytes", memoryBytes)
                .put("sent_bytes", sent)
                .put("received_bytes", received));
    }

    static byte[] stores(Account account, long since, long bytes) throws IOException {
        return bytes(line("stores", account).put("since", since).put("bytes", bytes));
    }

    static byte[] used(Account account, List<Map.Entry<Hours, Amounts>> cells) throws IOException {
        ObjectNode line = line("used", account);
        ArrayNode rows = line.putArray("hours");
        for (Map.Entry<Hours, Amounts> cell : cells) {
            Amounts each = cell.getValue();
            rows.addArray()
                    .add(cell.getKey().first())
                    .add(cell.getKey().count())
                    .add(each.cpuMillis())
                    .add(each.memoryByteMillis())
                    .add(each.storageByteMillis())
                    .add(each.sentBytes())
                    .add(each.receivedBytes());
        }
        return bytes(line);
    }

    static byte[] header(Header header) throws IOException {
        return bytes(line("sums")
                .put("first_hour", header.firstHour())
                .put("end_hour", header.endHour())
                .put("damaged", header.damaged()));
    }

    static Header readHeader(Path file) throws IOException {
        try (LineFile lines = new LineFile(file)) {
            LineFile.Line first = lines.from(0);
            JsonNode line = parse(file, first == null ? "" : first.text());
            if (!line.path("kind").asText().equals("sums")) {
                // It may have any hour, so every report reads the rest, and counts the lines that are damaged.
                return new Header(0, Long.MAX_VALUE, first == null ? 1 : 0);
            }
            return new Header(number(line, "first_hour"), number(line, "end_hour"), number(line, "damaged"));
        }
    }

    /** Gives the meter a file's lines of the wanted kinds, and returns how many lines could not be read. */
    static long replay(Path file, UsageMeter meter, Predicate<String> wanted) throws IOException {
        long damaged = 0;
        try (LineFile lines = new LineFile(file)) {
            for (LineFile.Line text = lines.from(0); text != null; text = lines.from(text.end())) {
                JsonNode line = parse(file, text.text());
                String kind = line.path("kind").asText();
                if (kind.isEmpty()) {
                    damaged++;
                } else if (wanted.test(kind)) {
                    apply(kind, line, meter);
                }
            }
        }
        return damaged;
    }

    private static void apply(String kind, JsonNode line, UsageMeter meter) {
        Account account = new Account(
                line.path("tenant").asText(),
                line.path("user").asText(),
                line.path("name").asText(),
                line.path("snapshot").asBoolean());
        switch (kind) {
            case "ran" ->
                meter.ran(
                        account,
                        number(line, "from"),
                        number(line, "to"),
                        number(line, "cpus"),
                        number(line, "memory_bytes"),
                        number(line, "sent_bytes"),
                        number(line, "received_bytes"));
            case "stores" -> meter.stores(account, number(line, "since"), number(line, "bytes"));
            case "used" -> {
                for (JsonNode row : line.path("hours")) {
                    meter.used(
                            account,
                            row.path(0).asLong(),
                            row.path(1).asLong(),
                            new Amounts(
                                    row.path(2).bigIntegerValue(),
                                    row.path(3).bigIntegerValue(),
                                    row.path(4).bigIntegerValue(),
                                    row.path(5).bigIntegerValue(),
                                    row.path(6).bigIntegerValue()));
                }
            }
            default -> {}
        }
    }

    private static JsonNode parse(Path file, String text) {
        JsonNode line;
        try {
            line = JSON.readTree(text);
        } catch (JacksonException e) {
            return JSON.missingNode();
        }
        if (number(line, "v") > VERSION) {
            throw new Fault(
                    Fault.Code.STORAGE_FAILED,
                    file + " has format " + number(line, "v")
                            + ", from a newer Bulkhead. Upgrade Bulkhead to open it.");
        }
        return line;
    }

    private static long number(JsonNode line, String field) {
        return line.path(field).asLong();
    }

    private static ObjectNode line(String kind) {
        return JSON.createObjectNode().put("v", VERSION).put("kind", kind);
    }

    private static ObjectNode line(String kind, Account account) {
        ObjectNode line = line(kind)
                .put("tenant", account.tenant())
                .put("user", account.user())
                .put("name", account.name());
        return account.snapshot() ? line.put("snapshot", true) : line;
    }

    private static byte[] bytes(ObjectNode line) throws IOException {
        return (JSON.writeValueAsString(line) + "\n").getBytes(ISO_8859_1);
    }
}
