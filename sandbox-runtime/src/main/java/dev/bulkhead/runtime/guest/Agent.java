package dev.bulkhead.runtime.guest;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.runtime.net.GuestConnection;
import dev.bulkhead.runtime.net.GuestNetwork;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.security.SecureRandom;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Collection;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The agent in one VM. An {@link AgentFailure} means that it could not do one thing. Any other
 * {@link IOException} means that the VM is lost.
 */
public final class Agent {
    /** A saved VM holds its agent, and can be resumed only by a host that speaks the same version. */
    public static final int PROTOCOL = Channel.VERSION;

    /** The reply of a reusable program that has ended without reading its script. */
    public static final String NOT_TAKEN = "not taken";

    private static final SecureRandom RANDOM = new SecureRandom();

    private final NetworkAcceptor acceptor = new NetworkAcceptor();
    private final Channel channel = new Channel(acceptor);
    private final Map<String, AgentRequest> watches = new ConcurrentHashMap<>();
    private final SharedFileLink sharedFiles = new SharedFileLink(channel);

    /** Puts the entry {@code name} of the FUSE server's root at a place in the guest. */
    public record Binding(String name, GuestPath at, boolean readOnly) {}

    /** Where a layer lies on the layers disk. */
    public record Extent(long offset, long size) {}

    public Agent(InputStream in, OutputStream out) {
        channel.start(in, out);
    }

    public void awaitGreeting(Duration patience) throws IOException, InterruptedException {
        channel.awaitGreeting(patience);
    }

    /** Until this is called, the guest's lookups and connections are refused. */
    public void connect(GuestNetwork network) {
        acceptor.connect(network);
    }

    /** Feeds the guest's FUSE requests to a server, one at a time, on a thread of its own. */
    public void serveFuse(FuseServer server) throws IOException {
        sharedFiles.serve(server);
        channel.standingStreams = sharedFiles.streams();
    }

    public SharedFileLink sharedFiles() {
        return sharedFiles;
    }

    public boolean isHalted() {
        return channel.isHalted();
    }

    /** As {@link System#nanoTime}, but it stands still while the guest is halted, as the guest's own timers do. */
    public long runningTime() {
        return channel.runningTime();
    }

    /** Gives a restored VM its own entropy, the time, its process limit and its shared folders. */
    public void prepare(int processes, List<Binding> bindings) throws IOException, InterruptedException {
        byte[] entropy = new byte[64];
        RANDOM.nextBytes(entropy);
        ObjectNode arguments = AgentRequest.arguments()
                .put("entropy", entropy)
                .put("now", now())
                .put("processes", processes);
        ArrayNode shares = arguments.putArray("shares");
        bindings.forEach(binding -> shares.addObject()
                .put("name", binding.name())
                .put("at", binding.at().toString())
                .put("readOnly", binding.readOnly()));
        call("prepare", arguments);
    }

    /** Hands the guest's kernel batches of FUSE notifications, and returns when they have taken effect. */
    public void refresh(List<byte[]> batches) throws IOException, InterruptedException {
        try (AgentRequest request = new AgentRequest(channel, "refresh", AgentRequest.arguments())) {
            request.sendAll(batches);
            request.result();
        }
    }

    public GuestProcess start(GuestCommand command) throws IOException, InterruptedException {
        return start(command, true);
    }

    /** Without {@code input}, the program reads /dev/null. */
    public GuestProcess start(GuestCommand command, boolean input) throws IOException, InterruptedException {
        String group = newGroup();
        return new GuestProcess(
                send("run", describe(command, group).put("noInput", !input), command.script()), group, input);
    }

    public GuestProcess start(GuestCommand command, PseudoTerminal terminal) throws IOException, InterruptedException {
        String group = newGroup();
        return new GuestProcess(
                send("terminal", with(terminal, describe(command, group)), command.script()), group, true);
    }

    /** Returns once the program has started. */
    public GuestProcess startWithPid(GuestCommand command, boolean input, Optional<PseudoTerminal> terminal)
            throws IOException, InterruptedException {
        String group = newGroup();
        ObjectNode arguments = describe(command, group).put("noInput", !input);
        terminal.ifPresent(given -> with(given, arguments));
        return new GuestProcess(send("start", arguments, command.script()), group, input).awaitPid();
    }

    /** Sends SIGTERM to a program and to the children in its process group. */
    public void terminate(String group) throws IOException, InterruptedException {
        call("terminate", AgentRequest.arguments().put("group", group));
    }

    private static ObjectNode with(PseudoTerminal terminal, ObjectNode arguments) {
        arguments
                .putObject("terminal")
                .put("columns", terminal.size().columns())
                .put("rows", terminal.size().rows())
                .put("typedAhead", terminal.typedAhead())
                .put("attended", terminal.attended());
        return arguments;
    }

    public void resize(String group, TerminalSize size) throws IOException, InterruptedException {
        call(
                "resize",
                AgentRequest.arguments()
                        .put("group", group)
                        .put("columns", size.columns())
                        .put("rows", size.rows()));
    }

    /** Whether a program waits for keys at the group's terminal. */
    public boolean isPrompting(String group) throws IOException, InterruptedException {
        return call("prompting", AgentRequest.arguments().put("group", group)).asBoolean();
    }

    /** Starts a program, with no input, that may wait for a {@link #rerun}. Its exit then says that it is running. */
    public GuestProcess startReusable(GuestCommand command, String group) throws IOException, InterruptedException {
        ObjectNode arguments = describe(command, group).put("noInput", true).put("reusable", true);
        return new GuestProcess(send("run", arguments, command.script()), group, false);
    }

    /** Gives a new script and a new group to the program whose last group was {@code from}. */
    public GuestProcess rerun(String from, String group, String script) throws IOException, InterruptedException {
        ObjectNode arguments =
                AgentRequest.arguments().put("from", from).put("group", group).put("now", now());
        return new GuestProcess(send("rerun", arguments, script), group, false);
    }

    /** Starts a program that serves many requests, and returns its group. */
    public String startResident(GuestCommand command, Optional<PseudoTerminal> terminal)
            throws IOException, InterruptedException {
        String group = newGroup();
        ObjectNode arguments = describe(command, group).put("resident", true);
        try (AgentRequest request = terminal.isPresent()
                ? send("terminal", with(terminal.get(), arguments), command.script())
                : send("run", arguments, command.script())) {
            request.result();
        }
        return group;
    }

    /** Sends a resident program a request. Input for it goes through a FIFO at {@code stdin}, if that is given. */
    public GuestProcess ask(String group, String request, Optional<String> stdin)
            throws IOException, InterruptedException {
        ObjectNode arguments =
                AgentRequest.arguments().put("group", group).put("now", now()).put("stdin", stdin.orElse(""));
        return new GuestProcess(send("ask", arguments, request), group, stdin.isPresent());
    }

    /** The guest is asked once, and from then on tells of the program's end by itself. */
    public boolean isAlive(String residentGroup) throws IOException, InterruptedException {
        watches.values().removeIf(watch -> !watch.stream().isSilent());
        if (watches.containsKey(residentGroup)) {
            return true;
        }
        ObjectNode arguments = AgentRequest.arguments().put("group", residentGroup);
        boolean alive = call("alive", arguments).asBoolean();
        if (alive) {
            watches.put(residentGroup, new AgentRequest(channel, "watch", arguments));
        }
        return alive;
    }

    /** Takes up work that was in progress when the VM was suspended, and had been sent so many bytes of input. */
    public GuestProcess follow(String group, long inputSent) throws IOException {
        ObjectNode arguments = AgentRequest.arguments().put("group", group).put("inputSent", inputSent);
        return new GuestProcess(new AgentRequest(channel, "follow", arguments), group, true);
    }

    public static String newGroup() {
        return HexFormat.of().toHexDigits(RANDOM.nextLong());
    }

    private static ObjectNode describe(GuestCommand command, String group) {
        ObjectNode arguments = AgentRequest.arguments()
                .put("group", group)
                .put("user", command.user())
                .put("now", now());
        command.argv().forEach(arguments.putArray("argv")::add);
        ArrayNode environment = arguments.putArray("env");
        command.environment().forEach((name, value) -> environment.add(name + '=' + value));
        return arguments;
    }

    private AgentRequest send(String operation, ObjectNode arguments, String content)
            throws IOException, InterruptedException {
        byte[] bytes = content.getBytes(UTF_8);
        // A new stream has the credit for this much.
        return bytes.length <= ChannelStream.CHUNK
                ? channel.together(() -> send(operation, arguments, bytes))
                : send(operation, arguments, bytes);
    }

    private AgentRequest send(String operation, ObjectNode arguments, byte[] content)
            throws IOException, InterruptedException {
        AgentRequest request = new AgentRequest(channel, operation, arguments);
        try {
            request.sendAll(List.of(content));
            return request;
        } catch (InterruptedException e) {
            request.close();
            throw e;
        }
    }

    /** Runs a short command of Bulkhead's own, with no input, and returns its exit code. */
    public int run(GuestCommand command, OutputStream output) throws IOException, InterruptedException {
        try (GuestProcess process = start(command, false)) {
            return process.awaitBriefly(output, output).code();
        }
    }

    public void kill(String group) throws IOException, InterruptedException {
        call("kill", AgentRequest.arguments().put("group", group));
    }

    /** Connects to a port on the guest's loopback. */
    public GuestConnection dial(int port) throws IOException, InterruptedException {
        AgentRequest request =
                new AgentRequest(channel, "dial", AgentRequest.arguments().put("port", port));
        try {
            request.result();
            return new StreamConnection(request.stream());
        } catch (IOException | InterruptedException e) {
            request.close();
            throw e;
        }
    }

    public GuestUsage usage() throws IOException, InterruptedException {
        return GuestUsage.parse(call("usage", AgentRequest.arguments()));
    }

    /** Halts a guest in which no program is left, until the host next has something to say to it. */
    public void haltIfIdle(GuestCpus processors) throws IOException, InterruptedException {
        int opened = channel.streamsOpened();
        if (channel.isQuiet() && usage().groups().isEmpty()) {
            channel.halt(processors, opened + 1);
        }
    }

    /** Makes sudo work. Its commands get this {@code path}, and keep the variables of these names. */
    public void allowSudo(String path, Collection<String> keep) throws IOException, InterruptedException {
        ObjectNode arguments = AgentRequest.arguments().put("path", path);
        keep.forEach(arguments.putArray("keep")::add);
        call("sudo", arguments);
    }

    public GuestFiles files() {
        return new GuestFiles(channel);
    }

    /** Mounts layers, oldest first, and with {@code apply} makes them part of the running system. */
    public void addLayers(List<Extent> extents, boolean apply) throws IOException, InterruptedException {
        ObjectNode arguments = AgentRequest.arguments().put("apply", apply);
        ArrayNode layers = arguments.putArray("layers");
        extents.forEach(
                extent -> layers.addObject().put("offset", extent.offset()).put("size", extent.size()));
        call("layers", arguments);
    }

    /** Silences the agent so that the VM can be saved. */
    public void suspend() throws IOException, InterruptedException {
        sharedFiles.stop();
        channel.suspend(AgentRequest.PATIENCE);
    }

    /** Undoes {@link #suspend}. All that was open before, FUSE included, has to be opened again. */
    public void resume() throws IOException, InterruptedException {
        channel.greet();
        channel.awaitGreeting(AgentRequest.PATIENCE);
    }

    /** Completes with the reason when the agent can no longer be reached. */
    public CompletableFuture<String> ended() {
        return channel.ended();
    }

    public void end(String reason) {
        channel.end(reason);
    }

    private JsonNode call(String operation, ObjectNode arguments) throws IOException, InterruptedException {
        try (AgentRequest request = new AgentRequest(channel, operation, arguments)) {
            return request.result();
        }
    }

    private static long now() {
        return ChronoUnit.MICROS.between(Instant.EPOCH, Instant.now());
    }
}
