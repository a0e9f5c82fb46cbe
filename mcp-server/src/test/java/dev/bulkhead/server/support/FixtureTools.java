package dev.bulkhead.server.support;

import dev.bulkhead.server.protocol.Caller;
import dev.bulkhead.server.protocol.Tool;
import dev.bulkhead.server.protocol.ToolCall;
import dev.bulkhead.server.protocol.ToolProvider;
import dev.bulkhead.server.protocol.ToolResult;
import dev.bulkhead.server.protocol.ToolSpec;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.function.Consumer;

/**
 * Tools for testing transports, and those that the conformance suite calls by name.
 *
 * <p>Tests order their steps by named events. {@code wait} blocks until {@code signal} is called with the same name.
 * It also signals "NAME started" and, if it is cancelled, "NAME cancelled", and each event is logged to stderr.
 */
public final class FixtureTools implements ToolProvider {
    private static final Map<String, Object> ANY = Map.of("type", "object");
    private static final Map<String, Object> ROUTED = Map.of(
            "type",
            "object",
            "properties",
            Map.of(
                    "region", Map.of("type", "string", "x-mcp-header", "Region"),
                    "options",
                            Map.of(
                                    "type",
                                    "object",
                                    "properties",
                                    Map.of("shard", Map.of("type", "integer", "x-mcp-header", "Shard")))));
    private static final ToolResult.Image PIXEL = new ToolResult.Image(
            "image/png",
            "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==");

    private final Map<String, CountDownLatch> events = new ConcurrentHashMap<>();
    private volatile Consumer<String> onChange;
    private final List<Tool> tools = List.of(
            tool(
                    "echo",
                    Map.of(
                            "type",
                            "object",
                            "properties",
                            Map.of("text", Map.of("type", "string"), "count", Map.of("type", "integer"))),
                    call -> new ToolResult("echoed", call.arguments(), List.of(), false)),
            tool(
                    "whoami",
                    ANY,
                    call -> text(call.caller().tenant() + "/" + call.caller().user())),
            tool("guarded", ANY, call -> {
                signal(name(call) + " " + call.approval());
                return text(call.approval().name());
            }),
            tool("test_trigger_tool_change", ANY, call -> {
                onChange.accept(call.caller().tenant());
                return text("changed");
            }),
            tool("wait", ANY, this::await),
            tool("signal", ANY, call -> signal(name(call))),
            tool("test_logging_tool", ANY, call -> {
                System.out.println("a stray print");
                System.getLogger("fixture").log(System.Logger.Level.WARNING, "a logged warning");
                return text("done");
            }),
            tool("crash", ANY, call -> {
                throw new IllegalStateException("a detail for the operator");
            }),
            tool("plot", ANY, call -> new ToolResult("[exit code 0]", Map.of("exit_code", 0), List.of(PIXEL), false)),
            tool("relayed", ANY, FixtureTools::relayed),
            tool("trace", ANY, call -> text(call.trace().map(Object::toString).orElse("none"))),
            tool("routed", ROUTED, call -> text("routed")),
            tool("test_simple_text", ANY, call -> text("Some text.")),
            tool("test_image_content", ANY, call -> new ToolResult("A pixel.", Map.of(), List.of(PIXEL), false)),
            tool("test_error_handling", ANY, call -> new ToolResult("It failed.", Map.of(), List.of(), true)),
            tool("test_tool_with_progress", ANY, call -> {
                for (String step : List.of("one", "two", "three")) {
                    call.progress().accept(step);
                    // TypeScript clients drop a notification that they read together with the reply.
                    Thread.sleep(100);
                }
                return text("done");
            }));

    @Override
    public List<Tool> tools(Caller caller) {
        return tools;
    }

    @Override
    public String instructions(Caller caller) {
        return "Tools for tests by " + caller.tenant() + ".";
    }

    @Override
    public void onChange(Consumer<String> listener) {
        onChange = listener;
    }

    @Override
    public void close() {
        signal("toolbox closed");
    }

    private ToolResult await(ToolCall call) throws InterruptedException {
        String name = name(call);
        signal(name + " started");
        call.progress().accept("waiting for " + name);
        try {
            event(name).await();
        } catch (InterruptedException e) {
            signal(name + " cancelled");
            throw e;
        }
        return text(name + " happened");
    }

    private ToolResult signal(String name) {
        System.err.println("event: " + name);
        event(name).countDown();
        return text("signalled");
    }

    private CountDownLatch event(String name) {
        return events.computeIfAbsent(name, key -> new CountDownLatch(1));
    }

    /** As a hosted server's result, with the arguments {@code text} and {@code value}. An object comes with an image. */
    private static ToolResult relayed(ToolCall call) {
        Object value = call.arguments().get("value");
        Map<String, Object> text =
                Map.of("type", "text", "text", call.arguments().get("text"));
        if (value instanceof Map<?, ?> fields) {
            Map<String, Object> image = Map.of("type", "image", "mimeType", PIXEL.mimeType(), "data", PIXEL.base64());
            return new ToolResult(
                    "", Map.of("n", fields.get("n")), List.of(), false, List.of(text, image), Optional.empty());
        }
        return new ToolResult("", Map.of(), List.of(), false, List.of(text), Optional.of(value));
    }

    private static String name(ToolCall call) {
        return (String) call.arguments().get("name");
    }

    private static ToolResult text(String text) {
        return new ToolResult(text, Map.of(), List.of(), false);
    }

    private interface Body {
        ToolResult run(ToolCall call) throws InterruptedException;
    }

    private record Fixture(ToolSpec spec, Body body) implements Tool {
        @Override
        public Optional<String> question(Map<String, Object> arguments) {
            return spec.name().equals("guarded")
                    ? Optional.of("Allow " + arguments.get("name") + "?")
                    : Optional.empty();
        }

        @Override
        public ToolResult call(ToolCall call) throws InterruptedException {
            return body.run(call);
        }
    }

    private static Tool tool(String name, Map<String, Object> schema, Body body) {
        return new Fixture(new ToolSpec(name, "Fixture", "A test tool.", schema, true, false, true, false), body);
    }
}
