package dev.bulkhead.server.e2b;

import io.vertx.core.http.HttpServerRequest;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The sandbox and the port that a request is for. */
record SandboxPort(String id, int port) {
    private static final Pattern IN_HOST = Pattern.compile("([0-9]{1,5})-([a-z][a-z0-9]*)\\..+");

    /** By its host name, {@code PORT-ID.DOMAIN}, or else by its headers. Empty for a request of the control API. */
    static Optional<SandboxPort> of(HttpServerRequest request) {
        Matcher host =
                IN_HOST.matcher(Objects.toString(request.getHeader("Host"), "").toLowerCase(Locale.ROOT));
        if (host.matches() && host.group(2).length() == E2bRecord.ID_LENGTH) {
            return Optional.of(new SandboxPort(host.group(2), Integer.parseInt(host.group(1))));
        }
        String id = request.getHeader("E2b-Sandbox-Id");
        String port = Objects.toString(request.getHeader("E2b-Sandbox-Port"), "");
        if (id != null && !port.matches("[0-9]{1,5}")) {
            throw new E2bRefusal(400, "With E2b-Sandbox-Id, give the port's number in E2b-Sandbox-Port.");
        }
        return Optional.ofNullable(id).map(given -> new SandboxPort(given, Integer.parseInt(port)));
    }
}
