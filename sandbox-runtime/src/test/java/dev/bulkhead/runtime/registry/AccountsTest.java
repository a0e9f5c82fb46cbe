package dev.bulkhead.runtime.registry;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.policy.packages.PackageManager;
import dev.bulkhead.runtime.fixtures.FixturePackage;
import dev.bulkhead.runtime.fixtures.NpmRegistry;
import dev.bulkhead.runtime.fixtures.RegistryFixture;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Policies that share one cache folder. The first has fetched a private package with its token. */
class AccountsTest {
    private static final String TARBALL = "/npm/lib/-/lib-1.0.0.tgz";
    private static final String OWN = "from-file: token";

    @TempDir
    Path folder;

    private NpmRegistry npm;
    private String account;

    @BeforeEach
    void fetchWithTheToken() throws Exception {
        npm = new NpmRegistry();
        npm.add(FixturePackage.of("lib", "1.0.0"));
        Files.writeString(folder.resolve("token"), "first-account");
        try (CacheFixture first = policy("online", OWN)) {
            assertThat(first.get(TARBALL).statusCode()).isEqualTo(200);
            account = first.session.account(PackageManager.NPM);
        }
        // A registry that is down is the other case in which the cache answers by itself.
        npm.serve("/lib", RegistryFixture.status(503, "Retry-After", "3600"));
    }

    @AfterEach
    void stop() {
        npm.close();
    }

    private CacheFixture policy(String mode, String secret) throws IOException {
        String signIn = secret.isEmpty() ? "}}" : ", credentials: TOKEN}}\nsecrets: {TOKEN: {" + secret + "}}";
        return new CacheFixture(folder, "packages: {npm: {registry: '" + npm.url() + "', mode: " + mode + signIn);
    }

    private int statusWhereTheNameIs(String address, String mode) throws Exception {
        String yaml = "network: {hosts: {npm.test: %s}}\npackages: {npm: {registry: '%s', mode: %s}}";
        try (CacheFixture bench =
                new CacheFixture(folder, yaml.formatted(address, npm.url().replace("127.0.0.1", "npm.test"), mode))) {
            return bench.get("/npm/open").statusCode();
        }
    }

    private int status(String mode, String secret) throws Exception {
        try (CacheFixture bench = policy(mode, secret)) {
            return bench.get(TARBALL).statusCode();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"cache-only", "online"})
    void onlyAPolicyThatHoldsTheTokenIsServed(String mode) throws Exception {
        Files.copy(folder.resolve("token"), folder.resolve("copy"));
        assertThat(status(mode, OWN)).isEqualTo(200);
        assertThat(status(mode, "from-file: copy")).isEqualTo(200);

        assertThat(status(mode, "")).as("no credentials").isIn(403, 424);
        assertThat(status(mode, "from-env: UNSET")).as("no value").isIn(403, 424);
        assertThat(status(mode, "from-command: [echo, other]"))
                .as("a command's")
                .isIn(403, 424);
        Files.writeString(folder.resolve("token"), "second-account");
        assertThat(status(mode, OWN)).as("another value in the same place").isIn(403, 424);
    }

    @Test
    void aNameThatLeadsToAnotherServerIsAnotherRegistry() throws Exception {
        npm.add(FixturePackage.of("open", "1.0.0"));

        assertThat(statusWhereTheNameIs("127.0.0.1", "online")).isEqualTo(200);
        assertThat(statusWhereTheNameIs("127.0.0.1", "cache-only")).isEqualTo(200);
        assertThat(statusWhereTheNameIs("127.0.0.2", "cache-only")).isEqualTo(403);
    }

    @Test
    void aLayersKeyTellsAccountsApart() throws Exception {
        try (CacheFixture same = policy("cache-only", OWN);
                CacheFixture none = policy("cache-only", "")) {
            assertThat(same.session.account(PackageManager.NPM)).isEqualTo(account);
            assertThat(none.session.account(PackageManager.NPM)).isNotEqualTo(account);
        }
    }
}
