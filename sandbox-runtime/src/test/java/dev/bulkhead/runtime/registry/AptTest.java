package dev.bulkhead.runtime.registry;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.policy.packages.PackageManager;
import dev.bulkhead.runtime.fixtures.AptRegistry;
import dev.bulkhead.runtime.fixtures.FixturePackage;
import dev.bulkhead.runtime.fixtures.RegistryFixture;
import dev.bulkhead.runtime.host.Hashes;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class AptTest {
    private static final String ROOT = "/apt/trixie/";

    private AptRegistry apt;
    private CacheFixture bench;

    @BeforeEach
    void start(@TempDir Path folder) throws Exception {
        apt = new AptRegistry();
        bench = new CacheFixture(folder, "packages: {apt: {registry: '" + apt.url() + "', deny: ['libold>=1:0']}}");
    }

    @AfterEach
    void stop() throws Exception {
        bench.close();
        apt.close();
    }

    @Test
    void aReleaseThatTheGuestHoldsIsNotSentAgain() throws Exception {
        String path = "/apt/trixie-security/dists/trixie-security/InRelease";

        assertThat(bench.get(path, "If-Modified-Since", AptRegistry.DATE + " GMT")
                        .statusCode())
                .isEqualTo(304);
        assertThat(bench.get(path, "If-Modified-Since", "Fri, 09 Oct 2026 10:00:00 GMT")
                        .statusCode())
                .isEqualTo(200);
        assertThat(apt.requests()).containsExactly("/debian-security/dists/trixie-security/InRelease");
    }

    @Test
    void anIndexIsServedByNameAndByHashIfTheReleaseListsIt() throws Exception {
        apt.add(FixturePackage.of("tool", "1"));
        String folder = ROOT + "dists/trixie/main/binary-amd64/";
        byte[] index = bench.get(folder + "Packages.xz").body();

        assertThat(bench.get(folder + "by-hash/SHA256/" + Hashes.of(index)).body())
                .isEqualTo(index);
        assertThat(bench.get(folder + "private-data").statusCode()).isEqualTo(404);
        assertThat(apt.requests()).noneMatch(path -> path.contains("private"));
    }

    @Test
    void onlyListedPackagesAreFetched() throws Exception {
        byte[] deb = bench.get(
                        ROOT + apt.add(FixturePackage.of("tool", "1+b~1")).replace("+", "%2b"))
                .body();

        assertThat(bench.session.fetched(PackageManager.APT))
                .singleElement()
                .satisfies(file -> assertThat(file.hash()).isEqualTo("sha256:" + Hashes.of(deb)));
        assertThat(bench.get(ROOT + "pool/main/private_1_all.deb").statusCode()).isEqualTo(404);
        assertThat(bench.problems()).contains("does not list", "apt-get update");
        assertThat(apt.requests()).noneMatch(path -> path.contains("private"));
    }

    @Test
    void aPackageThatOnlyTheIndexOfAllListsIsServed() throws Exception {
        apt.listUnder("all");

        assertThat(bench.get(ROOT + apt.add(FixturePackage.of("tool", "1"))).statusCode())
                .isEqualTo(200);
    }

    @Test
    void aRuleSeesTheEpochAndTheRefusalNamesTheDependent() throws Exception {
        String allowed = apt.add(FixturePackage.of("libold", "9"));
        String denied = apt.add(FixturePackage.of("libold", "1:2"));
        String tool = apt.add(FixturePackage.of("tool", "1").needs("other | libold:any (>= 1)"));

        assertThat(bench.get(ROOT + allowed).statusCode()).isEqualTo(200);
        assertThat(bench.get(ROOT + denied).statusCode()).isEqualTo(403);
        assertThat(bench.get(ROOT + tool).statusCode()).isEqualTo(200);
        assertThat(bench.problems())
                .isEqualTo(
                        "Refused the apt package libold 1:2: packages.apt.deny has 'libold>=1:0'. It is a dependency of tool 1.");
    }

    @Test
    void aPackageThatDiffersFromItsIndexIsRefused() throws Exception {
        String path = apt.add(FixturePackage.of("tool", "1"));
        apt.failNext("/debian/" + path, RegistryFixture.page("x/y", new byte[10]));

        assertThat(bench.get(ROOT + path).statusCode()).isEqualTo(403);
        assertThat(bench.problems()).contains("damaged or was replaced");
        assertThat(bench.get(ROOT + path).statusCode()).isEqualTo(200);
    }
}
