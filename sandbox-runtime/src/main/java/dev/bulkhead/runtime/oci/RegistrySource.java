package dev.bulkhead.runtime.oci;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import dev.bulkhead.policy.templates.ImageReference;
import dev.bulkhead.runtime.registry.Origin;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.net.URLEncoder;
import java.util.Base64;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.io.input.ProxyInputStream;
import org.apache.hc.client5.http.classic.methods.HttpGet;
import org.apache.hc.core5.http.ClassicHttpResponse;
import org.apache.hc.core5.http.Header;
import org.apache.hc.core5.http.NoHttpResponseException;

/** An image in a registry that speaks the OCI distribution protocol. */
final class RegistrySource implements ImageSource {
    private static final int MOST_REDIRECTS = 5;
    private static final int MOST_ATTEMPTS = 3;
    private static final Set<Integer> REDIRECTS = Set.of(301, 302, 303, 307, 308);
    private static final String MANIFESTS = "application/vnd.oci.image.index.v1+json,"
            + " application/vnd.oci.image.manifest.v1+json,"
            + " application/vnd.docker.distribution.manifest.list.v2+json,"
            + " application/vnd.docker.distribution.manifest.v2+json";

    private final ImageReference image;
    private final Origin origin;
    private final Optional<String> basic;
    private Optional<String> authorization = Optional.empty();

    private record Reply(URI from, HttpGet request, ClassicHttpResponse response) {
        int status() {
            return response.getCode();
        }

        String header(String name) {
            Header header = response.getFirstHeader(name);
            return header == null ? "" : header.getValue();
        }

        /** Closing the response itself would read its body to the end, however far off that is. */
        void drop() {
            request.cancel();
        }

        InputStream body() throws IOException {
            return new ProxyInputStream(response.getEntity().getContent()) {
                @Override
                public void close() {
                    drop();
                }
            };
        }
    }

    /** {@code login} is a user and a password, with a colon between them. */
    RegistrySource(ImageReference image, Optional<String> login, Origin origin) {
        this.image = image;
        this.origin = origin;
        basic = login.map(text -> "Basic " + Base64.getEncoder().encodeToString(text.getBytes(UTF_8)));
    }

    @Override
    public Blob.Document top() throws IOException {
        Reply reply = fetch("manifests/" + image.version());
        Optional<String> expected = Optional.of(
                        image.isPinned() ? image.version() : reply.header("Docker-Content-Digest"))
                .filter(digest -> !digest.isEmpty());
        return Blob.document(reply.body(), expected);
    }

    @Override
    public InputStream manifest(String digest) throws IOException {
        return fetch("manifests/" + digest).body();
    }

    @Override
    public InputStream blob(String digest) throws IOException {
        return fetch("blobs/" + digest).body();
    }

    private Reply fetch(String part) throws IOException {
        URI uri = URI.create(image.registry() + "/v2/" + image.repository() + "/" + part);
        Reply reply = get(uri, authorization);
        // A token can run out during a long pull, so any request may have to sign in.
        if (reply.status() == 401 && origin.isOriginOf(reply.from())) {
            reply.drop();
            authorization = answer(Stream.of(reply.response().getHeaders("WWW-Authenticate"))
                    .map(Header::getValue)
                    .collect(Collectors.joining(", ")));
            reply = get(uri, authorization);
        }
        return successful(reply, part);
    }

    private Reply successful(Reply reply, String what) throws InvalidImageException {
        if (reply.status() == 200) {
            return reply;
        }
        reply.drop();
        throw new InvalidImageException(
                switch (reply.status()) {
                    case 401, 403 ->
                        basic.isPresent()
                                ? "the registry refused the login of login-from-env"
                                : "the registry wants a login, or has no such image. Give one with login-from-env";
                    case 404 -> "the registry has no " + what + " in " + image.repository();
                    default -> "the registry answered " + reply.status() + " for " + what + ". Try again later";
                });
    }

    private Optional<String> answer(String challenges) throws IOException {
        // A registry may offer several ways to sign in.
        Matcher bearer = Pattern.compile("(?i)(?:^|,)\\s*Bearer (.*)").matcher(challenges);
        if (!bearer.find()) {
            return basic;
        }
        String challenge = bearer.group(1);
        // A registry that serves a repository under another name says which.
        String scope = parameter(challenge, "scope");
        URI realm = link(image.registry(), parameter(challenge, "realm"));
        URI uri = URI.create(realm + (realm.getRawQuery() == null ? "?" : "&") + "service="
                + URLEncoder.encode(parameter(challenge, "service"), UTF_8) + "&scope="
                + URLEncoder.encode(scope.isEmpty() ? "repository:" + image.repository() + ":pull" : scope, UTF_8));
        JsonNode granted = Blob.document(successful(get(uri, basic), "token").body(), Optional.empty())
                .json();
        String token = granted.path("token").asText(granted.path("access_token").asText());
        if (!token.matches("[!-~]+")) {
            throw new InvalidImageException("the registry's sign-in service gave no token");
        }
        return Optional.of("Bearer " + token);
    }

    private static String parameter(String challenge, String name) {
        Matcher value = Pattern.compile("(?i)\\b" + name + "=(?:\"([^\"]*)\"|([^,\\s]*))")
                .matcher(challenge);
        return value.find() ? value.group(value.group(1) == null ? 2 : 1) : "";
    }

    /** Follows redirects. The credentials go to the origin of {@code first} alone. */
    private Reply get(URI first, Optional<String> credentials) throws IOException {
        URI uri = first;
        for (int redirects = 0, attempts = 1; redirects <= MOST_REDIRECTS; ) {
            HttpGet request = new HttpGet(uri);
            request.setHeader("Accept", uri.getRawPath().contains("/manifests/") ? MANIFESTS : "*/*");
            if (credentials.isPresent()
                    && uri.getScheme().equals(first.getScheme())
                    && uri.getRawAuthority().equals(first.getRawAuthority())) {
                request.setHeader("Authorization", credentials.get());
            }
            Reply reply;
            try {
                reply = new Reply(uri, request, origin.send(uri, request));
            } catch (NoHttpResponseException closed) {
                // A registry may close a kept connection just as it is used again.
                if (attempts++ == MOST_ATTEMPTS) {
                    throw closed;
                }
                continue;
            }
            if (REDIRECTS.contains(reply.status())) {
                reply.drop();
                uri = link(uri, reply.header("Location"));
                redirects++;
            } else if ((reply.status() == 429 || reply.status() >= 500) && attempts < MOST_ATTEMPTS) {
                reply.drop();
                pause(reply.header("Retry-After"), attempts++);
            } else {
                return reply;
            }
        }
        throw new InvalidImageException("the registry redirected more than " + MOST_REDIRECTS + " times");
    }

    private static void pause(String retryAfter, int attempt) throws InvalidImageException {
        try {
            Thread.sleep(1000L * (retryAfter.matches("\\d{1,2}") ? Integer.parseInt(retryAfter) : attempt));
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InvalidImageException("the pull was stopped");
        }
    }

    /** A link's query often holds a signature, so no error repeats it. */
    private static URI link(URI from, String text) throws InvalidImageException {
        try {
            URI uri = from.resolve(text);
            boolean web = "https".equals(uri.getScheme())
                    || ("http".equals(uri.getScheme()) && "http".equals(from.getScheme()));
            if (!text.isEmpty() && web && uri.getHost() != null && uri.getRawUserInfo() == null) {
                return uri;
            }
        } catch (IllegalArgumentException e) {
            throw new InvalidImageException("the registry points to something that is not an address");
        }
        throw new InvalidImageException("the registry points to an address that is not a plain https:// one");
    }

    @Override
    public void close() {
        origin.close();
    }
}
