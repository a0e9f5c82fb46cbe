package dev.bulkhead.runtime.backend.vm;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class UserNamespacesTest {
    private static final String SCRIPT = "`sudo '/opt/my bulkhead/launcher/allow-bubblewrap.sh'`";

    @TempDir
    private Path host;

    private String mendWith(String file, String content) throws IOException {
        Files.createDirectories(host.resolve(file).getParent());
        Files.writeString(host.resolve(file), content);
        return UserNamespaces.mend(host, Path.of("/opt/my bulkhead"));
    }

    @Test
    void theProfileIsAdvisedUntilItIsInstalled() throws IOException {
        String setting = "proc/sys/kernel/apparmor_restrict_unprivileged_userns";
        assertThat(mendWith(setting, "0\n")).contains("max_user_namespaces");
        assertThat(mendWith(setting, "1\n")).contains(SCRIPT);
        assertThat(mendWith("etc/apparmor.d/bulkhead-bwrap", "")).contains("max_user_namespaces");
    }

    @Test
    void theStockProfileThatTakesCapabilitiesAwayIsFoundUntilItIsDisabled() throws IOException {
        assertThat(mendWith("etc/apparmor.d/bwrap-userns-restrict", "")).contains(SCRIPT);
        assertThat(mendWith("etc/apparmor.d/disable/bwrap-userns-restrict", "")).contains("max_user_namespaces");
    }
}
