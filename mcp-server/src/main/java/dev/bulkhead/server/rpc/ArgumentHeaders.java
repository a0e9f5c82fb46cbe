package dev.bulkhead.server.rpc;

import static io.modelcontextprotocol.modern.McpHttp.Headers.MCP_PARAM_PREFIX;

import dev.bulkhead.server.protocol.ToolSpec;
import io.modelcontextprotocol.modern.ToolParamHeaderAnnotations;
import io.modelcontextprotocol.modern.ToolParamHeaderAnnotations.Annotation;
import io.modelcontextprotocol.modern.server.transport.McpHeaderDecoder;
import java.math.BigDecimal;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The arguments that a tool's schema marks with {@code x-mcp-header}, which a client repeats in HTTP headers. */
final class ArgumentHeaders {
    private static final Pattern DECIMAL = Pattern.compile("-?[0-9]{1,40}(\\.[0-9]{1,40})?");

    private ArgumentHeaders() {}

    static Optional<String> firstMismatch(
            ToolSpec tool, @Nullable Object arguments, Function<String, List<String>> headers) {
        for (Annotation marked :
                ToolParamHeaderAnnotations.parse(ToolMethods.describe(tool)).valid()) {
            Object value = arguments;
            for (String name : marked.path()) {
                value = JsonRpcCodec.objectOrEmpty(value).get(name);
            }
            String header = MCP_PARAM_PREFIX + marked.name();
            List<String> sent = headers.apply(header);
            if (value == null ? !sent.isEmpty() : (sent.size() != 1 || !says(sent.get(0), value))) {
                return Optional.of(header);
            }
        }
        return Optional.empty();
    }

    private static boolean says(String header, Object value) {
        String text = McpHeaderDecoder.decodeValue(header);
        if (text == null) {
            return false;
        }
        if (value instanceof Number number) {
            // The specification counts 42.0 as 42.
            return DECIMAL.matcher(text).matches()
                    && Double.isFinite(number.doubleValue())
                    && new BigDecimal(text).compareTo(new BigDecimal(number.toString())) == 0;
        }
        return (value instanceof String || value instanceof Boolean) && text.equals(value.toString());
    }
}
