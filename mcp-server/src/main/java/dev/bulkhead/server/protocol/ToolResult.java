package dev.bulkhead.server.protocol;

import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * A tool's answer. Clients show either the text or the structured form, so each is complete alone.
 *
 * @param structured left out of the reply when empty
 * @param isError the call was refused or could not be done
 * @param relayed a hosted server's content blocks, which a client gets in place of the text and the images
 * @param otherValue a hosted server's structured content if that is no object, such as a list or a number
 * @param links the files that it names
 */
public record ToolResult(
        String text,
        Map<String, Object> structured,
        List<Image> images,
        boolean isError,
        List<Map<String, Object>> relayed,
        Optional<Object> otherValue,
        List<Resource> links) {
    public ToolResult(
            String text,
            Map<String, Object> structured,
            List<Image> images,
            boolean isError,
            List<Map<String, Object>> relayed,
            Optional<Object> otherValue) {
        this(text, structured, images, isError, relayed, otherValue, List.of());
    }

    public ToolResult(String text, Map<String, Object> structured, List<Image> images, boolean isError) {
        this(text, structured, images, isError, List.of(), Optional.empty());
    }

    public ToolResult linking(List<Resource> files) {
        return new ToolResult(text, structured, images, isError, relayed, otherValue, files);
    }

    /** The structured form as JSON of any kind. */
    public Object structuredValue() {
        return otherValue.orElse(structured);
    }

    /** The structured form, unless a hosted server chose it. Only here does a field such as {@code job} mean anything. */
    public Map<String, Object> ownFields() {
        return relayed.isEmpty() ? structured : Map.of();
    }

    /** A picture for the model to look at. */
    public record Image(String mimeType, String base64) {}
}
