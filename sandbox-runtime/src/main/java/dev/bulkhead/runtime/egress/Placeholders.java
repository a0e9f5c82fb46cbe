package dev.bulkhead.runtime.egress;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.bulkhead.policy.egress.Endpoint;
import dev.bulkhead.policy.egress.Secret;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.secrets.SecretStore;
import io.netty.handler.codec.http.HttpRequest;
import java.net.URLEncoder;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Puts secrets' values into requests, where the policy binds them, and nowhere else. */
final class Placeholders {
    private static final Pattern BASIC = Pattern.compile("(?i)(Basic +)([A-Za-z0-9+/]+={0,2})");

    private final ProxiedConnection link;
    private final List<Secret> secrets;
    private final SecretStore store;
    private final boolean verifiedTls;

    Placeholders(ProxiedConnection link, List<Secret> secrets, SecretStore store, boolean verifiedTls) {
        this.link = link;
        this.secrets = secrets.stream()
                .filter(secret -> secret.inject() == Secret.Injection.PLACEHOLDER)
                .toList();
        this.store = store;
        this.verifiedTls = verifiedTls;
    }

    void replaceIn(HttpRequest request) throws EgressRefusal {
        try {
            for (Secret secret : secrets) {
                for (String name : request.headers().names()) {
                    List<String> values = request.headers().getAll(name);
                    List<String> replaced = new ArrayList<>();
                    for (String value : values) {
                        replaced.add(inHeader(secret, name, value));
                    }
                    if (!replaced.equals(values)) {
                        request.headers().set(name, replaced);
                    }
                }
                request.setUri(inQuery(secret, request.uri()));
            }
        } catch (Fault fault) {
            throw EgressRefusal.failed(fault.getMessage());
        }
    }

    private String inHeader(Secret secret, String name, String text) throws EgressRefusal {
        String placeholder = SecretStore.placeholder(secret);
        Matcher basic = BASIC.matcher(text);
        boolean encoded = basic.matches();
        String plain = encoded ? decode(basic.group(2)) : text;
        if (!plain.contains(placeholder)
                || !permitted(
                        secret, secret.goesInHeader(name), "the header " + EgressRefusal.quote(name), "headers")) {
            return text;
        }
        String value = new String(store.value(secret).reveal(), ISO_8859_1);
        link.record().secret(secret, "header");
        if (encoded) {
            return basic.group(1)
                    + Base64.getEncoder()
                            .encodeToString(plain.replace(placeholder, value).getBytes(ISO_8859_1));
        }
        if (value.chars().anyMatch(c -> c < ' ' || c == 0x7F)) {
            throw EgressRefusal.failed("the secret " + secret.name()
                    + " has a line break or another control character, so no header can carry it");
        }
        return text.replace(placeholder, value);
    }

    private String inQuery(Secret secret, String target) {
        String placeholder = SecretStore.placeholder(secret);
        int mark = target.indexOf('?');
        if (mark < 0 || !target.contains(placeholder)) {
            return target;
        }
        String[] parameters = target.substring(mark + 1).split("&", -1);
        for (int i = 0; i < parameters.length; i++) {
            // Some servers also split at a semicolon, which would move the value into another parameter.
            String[] pair = parameters[i].split("=", 2);
            if (pair.length == 2
                    && pair[1].contains(placeholder)
                    && !pair[1].contains(";")
                    && permitted(
                            secret,
                            secret.goesInQuery(pair[0]),
                            "the query parameter " + EgressRefusal.quote(pair[0]),
                            "query")) {
                String value = URLEncoder.encode(new String(store.value(secret).reveal(), ISO_8859_1), ISO_8859_1)
                        .replace("+", "%20");
                link.record().secret(secret, "query");
                parameters[i] = pair[0] + "=" + pair[1].replace(placeholder, value);
            }
        }
        return target.substring(0, mark + 1) + String.join("&", parameters);
    }

    /** Tells the model why a placeholder stays, since all it would see otherwise is a 401. */
    private boolean permitted(Secret secret, boolean listed, String place, String key) {
        String reason;
        if (secret.missesPortOf(link.endpoint())) {
            reason = otherPorts(secret, link.endpoint());
        } else if (!secret.boundTo(link.endpoint())) {
            reason = "secrets." + secret.name() + ".hosts does not list that host and port";
        } else if (!verifiedTls) {
            reason = "a secret is sent only over HTTPS";
        } else if (!listed) {
            reason = "secrets." + secret.name() + "." + key + " does not list " + place;
        } else {
            return true;
        }
        link.tell("Sent the placeholder of " + secret.name() + ", not its value, to " + link.endpoint() + ": " + reason
                + ".");
        return false;
    }

    /** For TLS that the host does not end. It cannot see whether a placeholder is sent, so the note does not say. */
    static void tellOfUnreadTls(ProxiedConnection link, List<Secret> secrets) {
        for (Secret secret : secrets) {
            if (secret.missesPortOf(link.endpoint())) {
                link.tell("The value of " + secret.name() + " is not put into requests to " + link.endpoint() + ": "
                        + otherPorts(secret, link.endpoint()) + ".");
            }
        }
    }

    private static String otherPorts(Secret secret, Endpoint endpoint) {
        return "secrets." + secret.name() + ".hosts lists that host, but not port " + endpoint.port()
                + ". To send it there over HTTPS, the operator adds \"" + endpoint + "\" to that list";
    }

    private static String decode(String base64) {
        try {
            return new String(Base64.getDecoder().decode(base64), ISO_8859_1);
        } catch (IllegalArgumentException notBase64) {
            return "";
        }
    }
}
