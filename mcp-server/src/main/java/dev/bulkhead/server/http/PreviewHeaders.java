package dev.bulkhead.server.http;

import dev.bulkhead.server.transfer.Links;
import io.netty.handler.codec.http.DefaultHttpRequest;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpVersion;
import io.vertx.core.MultiMap;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpServerRequest;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A preview's request and answer as the other side is to see them. The guest's server sees itself called as localhost. */
final class PreviewHeaders {
    private static final Set<String> OF_ONE_HOP = Set.of(
            "connection",
            "keep-alive",
            "te",
            "trailer",
            "transfer-encoding",
            "upgrade",
            "proxy-authorization",
            "proxy-authenticate",
            "proxy-connection");

    /** What a proxy in front says of the browser is not the guest's to know. */
    private static final Pattern NOT_FOR_THE_GUEST = Pattern.compile(
            "host|origin|referer|cookie|expect|forwarded|x-forwarded-.*|x-real-ip|sec-websocket-extensions|bulkhead-.*|e2b-.*");

    /** These would bind other origins than the guest's own, or give orders to a proxy in front. */
    private static final Pattern NOT_FROM_THE_GUEST = Pattern.compile(
            "strict-transport-security|alt-svc|clear-site-data|origin-agent-cluster|access-control-.*|x-accel-.*|x-sendfile");

    private final HttpServerRequest request;
    private final String origin;
    private final String guestHost;
    private final String cookieName;

    PreviewHeaders(HttpServerRequest request, String origin, int port) {
        this.request = request;
        this.origin = origin;
        guestHost = "localhost:" + port;
        // With this prefix, no page of a neighbouring name can set it.
        cookieName = (origin.startsWith("https:") ? "__Host-" : "") + Links.PREVIEW_KEY;
    }

    /** Every key that the request shows. */
    List<String> keys() {
        return Stream.of(
                        valuesOf(Links.PREVIEW_KEY, query()),
                        valuesOf(cookieName, cookies()),
                        request.headers().getAll(PreviewEndpoint.KEY_HEADER))
                .flatMap(List::stream)
                .toList();
    }

    boolean hasKeyInQuery() {
        return !valuesOf(Links.PREVIEW_KEY, query()).isEmpty();
    }

    String cookieFor(String key) {
        return cookieName + "=" + key + "; Path=/; HttpOnly; SameSite=Lax"
                + (origin.startsWith("https:") ? "; Secure" : "");
    }

    boolean isNavigation() {
        return request.method().equals(HttpMethod.GET)
                && AccessFilter.single(request, "Accept").contains("text/html");
    }

    /** Another page may lead a person here, and do no more. */
    boolean isFromAnotherSite() {
        boolean foreign = Set.of("cross-site", "same-site").contains(AccessFilter.single(request, "Sec-Fetch-Site"));
        boolean opensATab =
                isNavigation() && AccessFilter.single(request, "Sec-Fetch-Dest").equals("document");
        return (foreign && !opensATab)
                || request.headers().getAll("Origin").stream().anyMatch(sent -> !sent.equals(origin));
    }

    boolean asksForWebSocket() {
        return request.method().equals(HttpMethod.GET)
                && AccessFilter.single(request, "Upgrade").equalsIgnoreCase("websocket");
    }

    /** The path and query, without the key. */
    String target() {
        String rest = String.join("&", without(Links.PREVIEW_KEY, query()));
        return request.path() + (rest.isEmpty() ? "" : "?" + rest);
    }

    /** A {@code plain} answer is asked for if it is going to be searched for secrets. */
    HttpRequest forGuest(boolean hasBody, boolean plain) {
        HttpRequest head = new DefaultHttpRequest(
                HttpVersion.HTTP_1_1,
                io.netty.handler.codec.http.HttpMethod.valueOf(request.method().name()),
                target());
        HttpHeaders headers = head.headers().set("Host", guestHost);
        request.headers().forEach((name, value) -> {
            String lower = name.toLowerCase(Locale.ROOT);
            if (!name.startsWith(":")
                    && !OF_ONE_HOP.contains(lower)
                    && !NOT_FOR_THE_GUEST.matcher(lower).matches()) {
                headers.add(name, value);
            } else if ((lower.equals("origin") || lower.equals("referer"))
                    && value.startsWith(origin)
                    && !value.contains(Links.PREVIEW_KEY)) {
                headers.add(name, "http://" + guestHost + value.substring(origin.length()));
            }
        });
        List<String> own = without(cookieName, cookies());
        if (!own.isEmpty()) {
            headers.set("Cookie", String.join("; ", own));
        }
        if (plain) {
            headers.set("Accept-Encoding", "identity");
        }
        if (asksForWebSocket()) {
            headers.set("Connection", "Upgrade").set("Upgrade", "websocket");
        } else {
            headers.set("Connection", "close");
        }
        if (hasBody && !headers.contains("Content-Length")) {
            headers.set("Transfer-Encoding", "chunked");
        }
        return head;
    }

    void copyAnswer(HttpResponse answer, UnaryOperator<String> mask, MultiMap to) {
        for (Map.Entry<String, String> header : answer.headers()) {
            String lower = header.getKey().toLowerCase(Locale.ROOT);
            String value = mask.apply(header.getValue());
            if (lower.equals("location")) {
                to.add(
                        header.getKey(),
                        value.replaceFirst(
                                "(?i)^https?://" + Pattern.quote(guestHost) + "(?=[/?#]|$)",
                                Matcher.quoteReplacement(origin)));
            } else if (lower.equals("set-cookie")) {
                if (!value.contains(Links.PREVIEW_KEY)) {
                    to.add(header.getKey(), value.replaceAll("(?i);\\s*domain\\s*=[^;]*", ""));
                }
            } else if (!OF_ONE_HOP.contains(lower)
                    && !NOT_FROM_THE_GUEST.matcher(lower).matches()) {
                to.add(header.getKey(), value);
            }
        }
        to.set("Origin-Agent-Cluster", "?1");
        // No cache on the way may give it to someone who has no key.
        boolean unstored = answer.headers().containsValue("Cache-Control", "no-store", true);
        to.set("Cache-Control", unstored ? "no-store" : "private, no-cache");
    }

    private List<String> query() {
        return request.query() == null ? List.of() : List.of(request.query().split("&", -1));
    }

    private List<String> cookies() {
        return request.headers().getAll("Cookie").stream()
                .flatMap(line -> Stream.of(line.split(";", -1)))
                .map(String::strip)
                .toList();
    }

    private static List<String> valuesOf(String name, List<String> pairs) {
        return pairs.stream()
                .filter(pair -> pair.startsWith(name + "="))
                .map(pair -> pair.substring(name.length() + 1))
                .toList();
    }

    private static List<String> without(String name, List<String> pairs) {
        return pairs.stream().filter(pair -> !pair.startsWith(name + "=")).toList();
    }
}
