package dev.bulkhead.server.tools;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.server.support.SharedRig;
import org.junit.jupiter.api.Test;

/** Small packages from the registries that this host's own settings name. {@link InstallIT} has Debian's. */
class RealRegistriesIT extends SharedRig {
    @Test
    void pipAndNpmInstallIntoOneSandbox() {
        assertThat(rig.finish(rig.call("install_package", "packages", "six")).text())
                .containsPattern("six [0-9.]+ sha256:[0-9a-f]{64}");
        assertThat(rig.finish(rig.call("install_package", "manager", "npm", "packages", "ms@2"))
                        .text())
                .containsPattern("ms 2[0-9.]+ sha512:[0-9a-f]{128}");

        assertThat(rig.out("python3 -c 'import six; print(six.PY3)'; node -p \"require('ms')('1s')\""))
                .isEqualTo("True\n1000");
    }
}
