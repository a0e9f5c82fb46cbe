package dev.bulkhead.runtime.audit;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonFactoryBuilder;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import java.io.IOException;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Writes an event's scope and data as JSON fields, in printable ASCII and of bounded size. */
final class RecordBody {
    private static final JsonFactory JSON =
            new JsonFactoryBuilder().enable(JsonWriteFeature.ESCAPE_NON_ASCII).build();

    // In characters, of which each can take six bytes. Together they keep a line under LineFile.LONGEST_LINE.
    private static final int NAME = 256;
    private static final int TEXT = 4096;
    private static final int FIELD = 16 << 10;
    private static final int ALL_FACTS = 32 << 10;
    private static final int ALL_CONTENT = 64 << 10;
    private static final int COST_OF_A_VALUE = 8;
    private static final int FIELDS = 32;
    private static final int DEPTH = 8;
    private static final Set<String> CONTENT = Set.of("code", "stdin", "input", "arguments", "output", "content");

    private final JsonGenerator json;
    private int left;
    private int longestText;
    private boolean cut;

    private RecordBody(JsonGenerator json) {
        this.json = json;
    }

    static String of(AuditScope scope, Map<String, Object> data) {
        StringWriter text = new StringWriter();
        try (JsonGenerator json = JSON.createGenerator(text)) {
            json.writeStartObject();
            RecordBody body = new RecordBody(json);
            body.part("tenant", scope.tenant());
            body.part("user", scope.user());
            body.part("sandbox", scope.sandbox());
            body.part("tool", scope.tool());
            body.part("vm", scope.vm());
            body.part("call", scope.call());
            body.data(data);
            json.writeEndObject();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        // DEL is the one control character that JSON lets through.
        return text.getBuffer().substring(1, text.getBuffer().length() - 1).replace("\177", "\\u007F");
    }

    private void part(String name, String value) throws IOException {
        if (!value.isEmpty()) {
            json.writeStringField(name, clip(value, NAME));
        }
    }

    private void data(Map<String, Object> data) throws IOException {
        List<String> clipped = new ArrayList<>();
        int facts = ALL_FACTS;
        int content = ALL_CONTENT;
        int count = 0;
        json.writeObjectFieldStart("data");
        for (Map.Entry<String, Object> field : data.entrySet()) {
            String name = clip(field.getKey(), NAME);
            if (++count > FIELDS) {
                clipped.add(name);
                break;
            }
            boolean isContent = CONTENT.contains(name);
            // However much a guest put in the fields before it, each field has room for a plain fact.
            int room = Math.max(NAME, isContent ? content : Math.min(facts, FIELD));
            left = room;
            longestText = isContent ? ALL_CONTENT : TEXT;
            cut = false;
            json.writeFieldName(name);
            value(field.getValue(), 0);
            if (isContent) {
                content -= room - left;
            } else {
                facts -= room - left;
            }
            if (cut) {
                clipped.add(name);
            }
        }
        json.writeEndObject();
        if (!clipped.isEmpty()) {
            json.writeFieldName("clipped");
            json.writeArray(clipped.toArray(new String[0]), 0, clipped.size());
        }
    }

    private void value(@Nullable Object value, int depth) throws IOException {
        if (value == null) {
            json.writeNull();
        } else if (value instanceof Boolean flag) {
            json.writeBoolean(flag);
        } else if (value instanceof Long || value instanceof Integer) {
            json.writeNumber(((Number) value).longValue());
        } else if (value instanceof Number number && Double.isFinite(number.doubleValue())) {
            json.writeNumber(number.doubleValue());
        } else if (value instanceof Collection<?> items) {
            json.writeStartArray();
            for (Object item : items) {
                if (isFull(depth)) {
                    break;
                }
                value(item, depth + 1);
            }
            json.writeEndArray();
        } else if (value instanceof Map<?, ?> entries) {
            json.writeStartObject();
            for (Map.Entry<?, ?> entry : entries.entrySet()) {
                if (isFull(depth)) {
                    break;
                }
                json.writeFieldName(spend(String.valueOf(entry.getKey()), NAME));
                value(entry.getValue(), depth + 1);
            }
            json.writeEndObject();
        } else {
            json.writeString(spend(value.toString(), longestText));
        }
        left -= COST_OF_A_VALUE;
    }

    private boolean isFull(int depth) {
        boolean full = left <= 0 || depth >= DEPTH;
        cut |= full;
        return full;
    }

    private String spend(String text, int most) {
        String kept = clip(text, Math.max(0, Math.min(most, left)));
        cut |= kept.length() < text.length();
        left -= kept.length();
        return kept;
    }

    /** Half a surrogate pair, which strict JSON readers refuse, becomes a question mark. */
    private static String clip(String text, int most) {
        String kept = text.length() > most ? text.substring(0, most) : text;
        return new String(kept.getBytes(UTF_8), UTF_8);
    }
}
