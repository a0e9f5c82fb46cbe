package dev.bulkhead.server.protocol;

import java.util.List;
import java.util.Map;

/**
 * A tool's answer. Clients show either the text or the structured form, so each is complete alone.
 *
 * @param structured left out of the reply when empty
 * @param isError the call was refused or could not be done
 */
public record ToolResult(String text, Map<String, Object> structured, List<Image> images, boolean isError) {
    /** A picture for the model to look at. */
    public record Image(String mimeType, String base64) {}
}
