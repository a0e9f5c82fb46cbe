package dev.bulkhead.server.hosted;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.bulkhead.runtime.secrets.Redactor;
import java.util.Optional;

/** Takes secrets out of what a server sent. This comes before any cut, which could leave half of one standing. */
record ReplyRedactor(Optional<Redactor> redactor) {
    /** Halves of surrogate pairs go too, since some clients fail on them. */
    String text(String text) {
        return new String(bytes(text.getBytes(UTF_8)), UTF_8);
    }

    byte[] bytes(byte[] bytes) {
        return redactor.map(known -> known.redact(bytes)).orElse(bytes);
    }

    /** One line of at most {@code most} characters, which cannot steer a terminal. */
    String line(String text, int most) {
        String clear = text(text);
        return visible(
                clear.codePointCount(0, clear.length()) <= most
                        ? clear
                        : clear.substring(0, clear.offsetByCodePoints(0, most)) + "...");
    }

    JsonNode json(JsonNode node) {
        if (node.isObject()) {
            ObjectNode clear = JsonNodeFactory.instance.objectNode();
            node.properties().forEach(entry -> clear.set(text(entry.getKey()), json(entry.getValue())));
            return clear;
        }
        if (node.isArray()) {
            ArrayNode clear = JsonNodeFactory.instance.arrayNode();
            node.forEach(item -> clear.add(json(item)));
            return clear;
        }
        if (!node.isTextual() && !node.isNumber()) {
            return node;
        }
        // A secret may be all digits. A number too large for a double would be written as text in any case.
        String clear = text(node.asText());
        boolean plainNumber = node.isIntegralNumber() || (node.isNumber() && Double.isFinite(node.asDouble()));
        return plainNumber && clear.equals(node.asText()) ? node : JsonNodeFactory.instance.textNode(clear);
    }

    /** Spells out every character that a terminal would obey or would not show. */
    static String visible(String text) {
        StringBuilder shown = new StringBuilder();
        text.codePoints().forEach(c -> shown.append(isHidden(c) ? "\\u{%X}".formatted(c) : Character.toString(c)));
        return shown.toString();
    }

    private static boolean isHidden(int c) {
        return switch (Character.getType(c)) {
            case Character.CONTROL,
                    Character.FORMAT,
                    Character.SURROGATE,
                    Character.PRIVATE_USE,
                    Character.UNASSIGNED,
                    Character.LINE_SEPARATOR,
                    Character.PARAGRAPH_SEPARATOR,
                    Character.NON_SPACING_MARK -> true;
            // The last five are the blank Hangul fillers and the blank Braille pattern.
            default ->
                c != ' '
                        && (Character.isSpaceChar(c)
                                || c == 0x115F
                                || c == 0x1160
                                || c == 0x3164
                                || c == 0xFFA0
                                || c == 0x2800);
        };
    }
}
