package dev.bulkhead.runtime.egress;

import dev.bulkhead.policy.egress.EgressPolicy;
import dev.bulkhead.policy.egress.Endpoint;
import dev.bulkhead.policy.egress.Host;
import dev.bulkhead.policy.values.Decision;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.HttpVersion;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Checks that a connection names only the host that it was allowed for, and that each request is allowed. */
final class RequestGuard {
    private static final Pattern ABSOLUTE_FORM = Pattern.compile("(?i)https?://([^/?#]*)(.*)", Pattern.DOTALL);
    private static final List<String> METHOD_OVERRIDES =
            List.of("X-HTTP-Method-Override", "X-HTTP-Method", "X-Method-Override");
    private static final List<String> PATH_OVERRIDES = List.of("X-Original-URL", "X-Rewrite-URL");
    private static final List<String> HOST_OVERRIDES = List.of("X-Forwarded-Host", "X-Host", "Forwarded");
    private static final Set<String> USUALLY_BODILESS = Set.of("GET", "HEAD", "DELETE", "OPTIONS", "TRACE");

    private final EgressPolicy rules;
    private final Endpoint endpoint;
    private final ConnectionAudit record;
    private final boolean inspected;

    /** @param inspected whether a secret or a request rule applies to the endpoint */
    RequestGuard(EgressPolicy rules, ProxiedConnection link, boolean inspected) {
        this.rules = rules;
        this.endpoint = link.endpoint();
        this.record = link.record();
        this.inspected = inspected;
    }

    void checkServerName(Optional<String> name) throws EgressRefusal {
        if (name.isPresent()) {
            checkNames(name.get(), "the TLS server name (SNI)");
        } else if (endpoint.host() instanceof Host.Name) {
            throw EgressRefusal.blocked("TLS must name the host in SNI, and this handshake names none");
        }
    }

    /** Refuses the request, or rewrites it so that the server can read it in one way only. */
    void check(HttpRequest request) throws EgressRefusal {
        HttpHeaders headers = request.headers();
        if (!request.protocolVersion().equals(HttpVersion.HTTP_1_1)
                && !request.protocolVersion().equals(HttpVersion.HTTP_1_0)) {
            throw EgressRefusal.blocked("only HTTP/1.1 can be checked here. Turn HTTP/2 off in the program");
        }
        if (request.method().name().equalsIgnoreCase("CONNECT")) {
            throw EgressRefusal.blocked(
                    "CONNECT would open a tunnel to another host. Connect directly, with no proxy setting");
        }
        List<String> hosts = headers.getAll(HttpHeaderNames.HOST);
        if (hosts.isEmpty() && request.protocolVersion().equals(HttpVersion.HTTP_1_0)) {
            headers.set(HttpHeaderNames.HOST, endpoint.toString());
        } else if (hosts.size() != 1) {
            throw EgressRefusal.blocked("an HTTP request needs exactly one Host header");
        }
        checkNames(headers.get(HttpHeaderNames.HOST), "the Host header");
        request.setUri(originForm(request));
        checkFraming(request);
        // After any other upgrade, such as h2c, requests would pass that the host cannot see.
        if (!wantsWebSocket(request)) {
            headers.remove(HttpHeaderNames.UPGRADE).remove("HTTP2-Settings");
        }
        if (inspected) {
            HOST_OVERRIDES.forEach(headers::remove);
            PATH_OVERRIDES.forEach(headers::remove);
        }
        if (rules.hasRequestRules(endpoint)) {
            checkRules(request);
        }
    }

    static boolean wantsWebSocket(HttpRequest request) {
        List<String> upgrades = request.headers().getAll(HttpHeaderNames.UPGRADE);
        return upgrades.size() == 1 && upgrades.get(0).equalsIgnoreCase("websocket");
    }

    static boolean hasBody(HttpRequest request) {
        return HttpUtil.isTransferEncodingChunked(request)
                || Long.parseLong(request.headers().get(HttpHeaderNames.CONTENT_LENGTH, "0")) > 0;
    }

    private void checkRules(HttpRequest request) throws EgressRefusal {
        checkRule(request.method().name(), request, "");
        for (String header : METHOD_OVERRIDES) {
            for (String method : request.headers().getAll(header)) {
                checkRule(method, request, " (by " + header + ")");
            }
        }
        if (wantsWebSocket(request)) {
            checkRule("POST", request, " (a WebSocket can send data, so it needs POST too)");
        }
    }

    private void checkRule(String method, HttpRequest request, String remark) throws EgressRefusal {
        Decision decision = rules.decideRequest(endpoint, method, request.uri());
        String path = request.uri().split("\\?", 2)[0];
        record.request(method, path, decision);
        if (!decision.allowed()) {
            throw EgressRefusal.blocked(EgressRefusal.quote(method + " " + path) + remark + ": " + decision.reason());
        }
    }

    private String originForm(HttpRequest request) throws EgressRefusal {
        String target = request.uri();
        Matcher absolute = ABSOLUTE_FORM.matcher(target);
        if (absolute.matches()) {
            checkNames(absolute.group(1), "the request's URL");
            target = absolute.group(2).startsWith("/") ? absolute.group(2) : "/" + absolute.group(2);
        }
        if (!target.startsWith("/") && !(target.equals("*") && request.method().equals(HttpMethod.OPTIONS))) {
            throw EgressRefusal.blocked("the request target " + EgressRefusal.quote(target) + " is not a path");
        }
        StringBuilder printable = new StringBuilder();
        for (int i = 0; i < target.length(); i++) {
            char c = target.charAt(i);
            printable.append(c > ' ' && c <= '~' ? String.valueOf(c) : String.format("%%%02X", c & 0xFF));
        }
        return printable.toString();
    }

    /** Where the host and the server disagree on a body's end, a request can hide in it (RFC 9112, 11.2). */
    private static void checkFraming(HttpRequest request) throws EgressRefusal {
        HttpHeaders headers = request.headers();
        List<String> codings = headers.getAll(HttpHeaderNames.TRANSFER_ENCODING);
        if (!codings.isEmpty()
                && (codings.size() > 1
                        || !codings.get(0).equalsIgnoreCase("chunked")
                        || headers.contains(HttpHeaderNames.CONTENT_LENGTH)
                        || !request.protocolVersion().equals(HttpVersion.HTTP_1_1))) {
            throw EgressRefusal.blocked("a request body needs either Content-Length or 'Transfer-Encoding: chunked'");
        }
        // Some servers leave such a body unread, and would take it for the next request.
        if (hasBody(request) && USUALLY_BODILESS.contains(request.method().name())) {
            headers.set(HttpHeaderNames.CONNECTION, HttpHeaderValues.CLOSE);
        }
    }

    private void checkNames(String authority, String place) throws EgressRefusal {
        if (!isThisEndpoint(authority)) {
            throw EgressRefusal.blocked(place + " is " + EgressRefusal.quote(authority)
                    + ", but it must name the host that was connected to");
        }
    }

    private boolean isThisEndpoint(String authority) {
        Endpoint named;
        try {
            named = Endpoint.parse(authority, endpoint.port());
        } catch (IllegalArgumentException e) {
            return false;
        }
        // A program may dial an allowed address and name a host that it could have reached just as freely.
        boolean alias = !inspected
                && endpoint.host() instanceof Host.Address
                && named.port() == endpoint.port()
                && rules.decideConnection(named).allowed()
                && !rules.hasRequestRules(named);
        return authority.chars().allMatch(c -> c <= '~') && (named.equals(endpoint) || alias);
    }
}
