package dev.bulkhead.server.cli.sandbox;

import dev.bulkhead.runtime.execution.ExecutionReport;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.server.cli.common.CommonFlags;
import dev.bulkhead.server.cli.common.ServerFactory;
import dev.bulkhead.server.protocol.Caller;
import dev.bulkhead.server.protocol.Tool;
import dev.bulkhead.server.protocol.ToolCall;
import dev.bulkhead.server.protocol.ToolProvider;
import dev.bulkhead.server.protocol.ToolResult;
import dev.bulkhead.server.remote.RemoteServer;
import dev.bulkhead.server.remote.RemoteTools;
import dev.bulkhead.server.tools.Tools;
import java.io.IOException;
import java.io.PrintWriter;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/** Makes one tool call as a client would, and follows its job to the end. */
final class TerminalClient {
    private static final String SANDBOX = "cli";

    /** Takes each result as it comes. The last has no job, unless that is for the background or waits for keys. */
    interface Printer {
        void print(ToolResult result, boolean last) throws IOException;
    }

    private final ToolProvider toolProvider;
    private final Caller caller;
    private final PrintWriter err;
    private String lastStep = "";

    TerminalClient(ServerFactory factory, CommonFlags flags, UrlFlag url, PrintWriter err)
            throws IOException, InterruptedException {
        Optional<RemoteServer> remote = url.server(flags);
        toolProvider = remote.isPresent()
                ? new RemoteTools(remote.get())
                : factory.toolProvider(flags, ServerFactory.Use.TERMINAL);
        caller = flags.localCaller();
        this.err = err;
    }

    /** Returns the last result. A local sandbox is paused afterwards, also after Ctrl-C, which kills the code. */
    ToolResult run(String name, Map<String, Object> given, Printer printer) throws IOException, InterruptedException {
        CountDownLatch closed = new CountDownLatch(1);
        Thread main = Thread.currentThread();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> cancel(main, closed), "stop"));
        Map<String, Object> arguments = new LinkedHashMap<>(given);
        boolean follow = !name.equals("job")
                && !(name.equals("execute")
                        && String.valueOf(arguments.get("background")).equalsIgnoreCase("true"));
        Object job = null;
        try (toolProvider) {
            try {
                if ((toolProvider instanceof Tools tools && tools.prepareFor(caller, name, this::show))
                        || (toolProvider instanceof RemoteTools remote && remote.takes(name, "sandbox"))) {
                    arguments.putIfAbsent("sandbox", SANDBOX);
                }
                ToolResult result = call(name, arguments);
                while (follow
                        && !awaitsKeys(result)
                        && (job = result.ownFields().get("job")) != null) {
                    printer.print(result, false);
                    result = call("job", Map.of("id", job));
                }
                printer.print(result, true);
                return result;
            } catch (InterruptedException e) {
                if (job != null) {
                    call("job", Map.of("id", job, "action", "kill"));
                }
                throw new Fault(Fault.Code.STOPPED, "Cancelled.", e);
            }
        } finally {
            closed.countDown();
        }
    }

    private static boolean awaitsKeys(ToolResult result) {
        return result.ownFields().get("notes") instanceof List<?> notes && notes.contains(ExecutionReport.AWAITS_INPUT);
    }

    private static void cancel(Thread main, CountDownLatch closed) {
        try {
            if (closed.getCount() > 0) {
                main.interrupt();
                var unused = closed.await(1, TimeUnit.MINUTES);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private ToolResult call(String name, Map<String, Object> arguments) throws InterruptedException {
        Tool tool = toolProvider.tools(caller).stream()
                .filter(candidate -> candidate.spec().name().equals(name))
                .findFirst()
                .orElseThrow(() -> new Fault(
                        Fault.Code.NOT_FOUND,
                        "This policy has no tool " + name + ". It has "
                                + String.join(
                                        ", ",
                                        toolProvider.tools(caller).stream()
                                                .map(known -> known.spec().name())
                                                .toList())
                                + "."));
        return tool.call(new ToolCall(caller, arguments, this::show));
    }

    private synchronized void show(String step) {
        if (!step.equals(lastStep) && !step.equals("Running")) {
            err.println(step);
        }
        lastStep = step;
    }
}
