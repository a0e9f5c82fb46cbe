package dev.bulkhead.server.transfer;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.sandbox.store.SandboxName;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.util.stream.Collectors;

/** A sandbox and a path in it, as a route and a resource write them: {@code SANDBOX/PATH}, percent-encoded. */
public record FileAddress(SandboxName sandbox, GuestPath path) {
    public static FileAddress parse(String encoded) {
        String[] parts = encoded.split("/", 2);
        try {
            return new FileAddress(
                    new SandboxName(decode(parts[0])),
                    GuestPath.parse("/" + (parts.length == 1 ? "" : decode(parts[1]))));
        } catch (IllegalArgumentException e) {
            throw new Fault(Fault.Code.INVALID_ARGUMENT, "That is no path in a sandbox: " + e.getMessage() + ".", e);
        }
    }

    private static String decode(String encoded) {
        String decoded = URLDecoder.decode(encoded.replace("+", "%2B"), UTF_8);
        if (decoded.contains("\uFFFD")) {
            throw new IllegalArgumentException("it is not percent-encoded UTF-8");
        }
        return decoded;
    }

    public static String encode(String name) {
        return URLEncoder.encode(name, UTF_8).replace("+", "%20").replace("*", "%2A");
    }

    public String encoded() {
        return sandbox.text()
                + path.names().stream().map(FileAddress::encode).collect(Collectors.joining("/", "/", ""));
    }
}
