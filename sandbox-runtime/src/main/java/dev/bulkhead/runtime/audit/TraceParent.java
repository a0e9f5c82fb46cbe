package dev.bulkhead.runtime.audit;

import java.util.HexFormat;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A caller's place in its own trace, in the terms of W3C Trace Context. The ids are lower-case hexadecimal. */
public record TraceParent(String traceId, String parentId, int flags) {
    /** The name of the HTTP header, of the key in MCP's {@code _meta}, and of the field in a record. */
    public static final String NAME = "traceparent";

    private static final Pattern FORM =
            Pattern.compile("(?!ff)([0-9a-f]{2})-(?!0{32})([0-9a-f]{32})-(?!0{16})([0-9a-f]{16})-([0-9a-f]{2})(-.*)?");

    /** Empty for a malformed value, which the standard says to ignore. A later version may have more fields. */
    public static Optional<TraceParent> parse(@Nullable Object value) {
        Matcher parts = FORM.matcher(value instanceof String text ? text : "");
        if (!parts.matches() || (parts.group(1).equals("00") && parts.group(5) != null)) {
            return Optional.empty();
        }
        return Optional.of(new TraceParent(parts.group(2), parts.group(3), HexFormat.fromHexDigits(parts.group(4))));
    }

    public static Optional<TraceParent> of(AuditRecord record) {
        return parse(record.data().get(NAME));
    }

    @Override
    public String toString() {
        return "00-" + traceId + "-" + parentId + "-" + HexFormat.of().toHexDigits((byte) flags);
    }
}
