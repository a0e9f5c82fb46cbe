package dev.bulkhead.server.transfer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bulkhead.policy.SandboxAction;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.runtime.sandbox.store.Owner;
import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import dev.bulkhead.runtime.sandbox.store.SandboxName;
import java.net.URI;
import java.time.Instant;
import java.util.Optional;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class LinksTest {
    private static final GuestPath PATH = GuestPath.resolve("report.pdf");

    private Instant now = Instant.parse("2026-01-01T00:00:00Z");
    private final Links links = new Links(() -> now);

    private Link link(String user, String token) {
        Bearer bearer =
                new Bearer(new SandboxAddress(new Owner("acme", user), SandboxName.DEFAULT), token, "download_link");
        return links.toFile(SandboxAction.DOWNLOAD_LINK, bearer, PATH);
    }

    private void serve() {
        links.serveAt(() -> new Links.Site(URI.create("https://bulkhead.test"), Optional.empty()));
    }

    @Test
    void aCommandThatServesNothingGivesNoLink() {
        assertThatThrownBy(() -> link("a", "")).hasMessageContaining("sandbox cp");
    }

    @Test
    void aLinkEndsWithItsTimeOrItsToken() {
        serve();
        Link revoked = link("a", "first");
        Link kept = link("a", "second");
        links.endRevoked("first"::equals);
        now = now.plus(Links.FOR_FILES).minusSeconds(1);
        assertThat(links.fileLink(revoked.key())).isEmpty();
        assertThat(links.fileLink(kept.key())).contains(kept);
        now = now.plusSeconds(1);
        assertThat(links.fileLink(kept.key())).isEmpty();
    }

    @Test
    void anOwnersLinksPushOutOnlyTheirOwn() {
        serve();
        Link others = link("b", "");
        Link oldest = link("a", "");
        IntStream.range(0, Links.MAX_FOR_EACH_OWNER).forEach(i -> link("a", ""));
        assertThat(links.fileLink(oldest.key())).isEmpty();
        assertThat(links.fileLink(others.key())).isPresent();
    }
}
