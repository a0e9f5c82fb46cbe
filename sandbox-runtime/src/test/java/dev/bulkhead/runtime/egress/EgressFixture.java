package dev.bulkhead.runtime.egress;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.egress.Host;
import dev.bulkhead.policy.loader.PolicyLoader;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.fixtures.SocketConnection;
import dev.bulkhead.runtime.fixtures.TcpFixture;
import dev.bulkhead.runtime.fixtures.TestCa;
import dev.bulkhead.runtime.net.GuestConnection;
import dev.bulkhead.runtime.net.HttpService;
import dev.bulkhead.runtime.secrets.SecretStore;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import javax.net.ssl.SSLSocket;

/** An {@link Egress} under a policy, with loopback ports in the place of a guest and a table in the place of DNS. */
final class EgressFixture implements AutoCloseable {
    static final String TOKEN = "tok-9f3/Zq+v=81?~hunter2-0123456789";
    static final TestCa COMPANY = new TestCa();

    final Map<String, List<InetAddress>> zone = new ConcurrentHashMap<>();
    final List<String> resolved = new CopyOnWriteArrayList<>();
    final Policy policy;
    final Egress egress;
    final ToolNetwork network;
    private final Path folder;
    private final List<TcpFixture> entrances = new ArrayList<>();

    /** The policy can name {@code ca.pem}, the company's CA, and the variable {@code T}. */
    EgressFixture(Path folder, String yaml) throws IOException {
        this(folder, yaml, new HttpService(exchange -> exchange.respond(200, "text/plain", "cached".getBytes(UTF_8))));
    }

    EgressFixture(Path folder, String yaml, Consumer<GuestConnection> service) throws IOException {
        this.folder = folder;
        Files.writeString(folder.resolve("ca.pem"), COMPANY.pem());
        policy = PolicyLoader.load(Files.writeString(folder.resolve("policy.yaml"), yaml));
        egress = new Egress(
                policy,
                new SecretStore(policy, Map.of("T", TOKEN)),
                name -> {
                    resolved.add(name);
                    return Optional.ofNullable(zone.get(name)).orElseThrow(UnknownHostException::new);
                },
                Map.of());
        network = egress.open(policy.tool(ToolName.EXECUTE), Map.of("cache.bulkhead.internal", service));
    }

    /** Names api.test and other.test stand for loopback. */
    static EgressFixture withEgress(Path folder, String egress) throws IOException {
        return new EgressFixture(folder, """
                network: {extra-ca: ca.pem, hosts: {api.test: 127.0.0.1, other.test: 127.0.0.1}}
                tools: {execute: {egress: %s}}
                """.formatted(egress));
    }

    static byte[] query(String name, int type) {
        ByteBuffer packet = ByteBuffer.allocate(18 + name.length())
                .putInt(0x12340100)
                .putInt(0x00010000)
                .putInt(0);
        for (String label : name.split("\\.", -1)) {
            packet.put((byte) label.length()).put(label.getBytes(US_ASCII));
        }
        return packet.put((byte) 0).putShort((short) type).putShort((short) 1).array();
    }

    InetAddress lookUp(String name) throws UnknownHostException {
        byte[] answer = network.answer(query(name, 1), "").orElseThrow();
        if (answer[7] == 0) {
            throw new UnknownHostException(name);
        }
        return InetAddress.getByAddress(Arrays.copyOfRange(answer, answer.length - 4, answer.length));
    }

    /** A loopback port whose connections arrive as the guest's connections to that host and port. */
    int entrance(String host, int port) throws IOException {
        InetAddress address = Host.parse(host) instanceof Host.Address literal ? literal.value() : lookUp(host);
        TcpFixture entrance = TcpFixture.plain(
                socket -> network.serve(new InetSocketAddress(address, port), SocketConnection.of(socket), ""));
        entrances.add(entrance);
        return entrance.port();
    }

    Socket connect(String host, int port) throws IOException {
        Socket socket = new Socket(InetAddress.getLoopbackAddress(), entrance(host, port));
        socket.setTcpNoDelay(true);
        socket.setSoTimeout(30_000);
        return socket;
    }

    SSLSocket connectTls(String host, int port, String serverName) throws IOException {
        SSLSocket socket = (SSLSocket)
                TestCa.trusting(network.guestSetup().caCertificatePem().orElseThrow())
                        .getSocketFactory()
                        .createSocket(connect(host, port), serverName, port, true);
        socket.startHandshake();
        return socket;
    }

    /** Sends the text and returns all that comes back until the connection ends, in whichever way. */
    static String talk(Socket socket, String text) {
        ByteArrayOutputStream reply = new ByteArrayOutputStream();
        try (socket) {
            send(socket, text);
            socket.getInputStream().transferTo(reply);
        } catch (IOException e) {
            reply.writeBytes(("[" + e.getClass().getSimpleName() + "]").getBytes(UTF_8));
        }
        return reply.toString(ISO_8859_1);
    }

    static void send(Socket socket, String text) throws IOException {
        socket.getOutputStream().write(text.getBytes(ISO_8859_1));
    }

    static String receive(Socket socket, int count) throws IOException {
        return new String(socket.getInputStream().readNBytes(count), ISO_8859_1);
    }

    static String request(String methodAndTarget, String host, String... headers) {
        return methodAndTarget + " HTTP/1.1\r\nHost: " + host + "\r\n"
                + Arrays.stream(headers).map(header -> header + "\r\n").collect(Collectors.joining()) + "\r\n";
    }

    /** Runs a shell script with what a guest would have. CURL is curl, routed to the host and port, which is ENTRANCE. */
    String shell(String host, int port, String script) throws IOException, InterruptedException {
        GuestSetup setup = network.guestSetup();
        String trust = Files.writeString(
                        folder.resolve("guest-ca.pem"), setup.caCertificatePem().orElse(""))
                .toString();
        int entrance = entrance(host, port);
        ProcessBuilder builder = new ProcessBuilder("/bin/sh", "-c", script)
                .directory(folder.toFile())
                .redirectErrorStream(true);
        builder.environment().keySet().retainAll(Set.of("PATH"));
        builder.environment().putAll(setup.environment());
        builder.environment()
                .putAll(Map.of(
                        "SSL_CERT_FILE",
                        trust,
                        "CURL_CA_BUNDLE",
                        trust,
                        "NODE_EXTRA_CA_CERTS",
                        trust,
                        "ENTRANCE",
                        String.valueOf(entrance),
                        "PORT",
                        String.valueOf(port),
                        "CURL",
                        "curl -q -sS -m 60 --connect-to ::127.0.0.1:" + entrance));
        Process process = builder.start();
        process.getOutputStream().close();
        String output = new String(process.getInputStream().readAllBytes(), ISO_8859_1);
        return process.waitFor() == 0 ? output : output + "[exit " + process.exitValue() + "]";
    }

    String denials() {
        return String.join("\n", network.drainDenials());
    }

    @Override
    public void close() throws IOException {
        egress.close();
        for (TcpFixture entrance : entrances) {
            entrance.close();
        }
    }
}
