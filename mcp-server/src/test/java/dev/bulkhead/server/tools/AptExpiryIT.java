package dev.bulkhead.server.tools;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.fixtures.FixturePackage;
import dev.bulkhead.runtime.fixtures.PipRegistry;
import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.TestClient.Answer;
import java.util.List;
import org.junit.jupiter.api.Test;

class AptExpiryIT {
    /** An archive in a folder, whose index expired long ago. apt is asked with the installer's settings and without. */
    private static final String UPDATE = """
            mkdir -p /tmp/archive /tmp/lists/partial && cd /tmp/archive && : >Packages
            printf 'Date: Wed, 01 Jan 2020 00:00:00 UTC\\nValid-Until: Thu, 02 Jan 2020 00:00:00 UTC\\nSHA256:\\n %s 0 Packages\\n' \\
              "$(sha256sum <Packages | cut -c-64)" >Release
            echo 'deb [trusted=yes] file:/tmp/archive ./' >/tmp/sources
            update='apt-get -qq update --error-on=any -o Dir::Etc::sourcelist=/tmp/sources -o Dir::State::lists=/tmp/lists'
            env -u APT_CONFIG $update 2>/opt/told; $update && echo taken >>/opt/told
            """;

    @Test
    void underCacheOnlyAptTakesAnIndexWhoseValidUntilHasPassed() throws Exception {
        try (PipRegistry pip = new PipRegistry();
                Rig rig = new Rig()) {
            // The script runs where an apt install would, and needs no copy of Debian's archive in the cache.
            pip.add(FixturePackage.of("probe", "1.0").installScript(UPDATE));
            rig.policy("packages: {apt: {mode: cache-only}, pip: {registry: '" + pip.url()
                            + "'}}\ntools: {execute: {packages: cache}}")
                    .start();
            Answer installed = rig.finish(rig.call("install_package", "packages", List.of("probe")));

            assertThat(installed.isError()).as(installed.text()).isFalse();
            assertThat(rig.out("cat /opt/told; apt-config dump Acquire::Check-Valid-Until"))
                    .contains("is expired", "taken", "Check-Valid-Until \"false\"");
        }
    }
}
