package dev.bulkhead.runtime.backend.vm;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Says how to mend a host on which bubblewrap cannot make its namespaces, or use its capabilities in them. */
public final class UserNamespaces {
    private UserNamespaces() {}

    public static String mend() throws IOException {
        return mend(Path.of("/"), Path.of(System.getProperty("bulkhead.home", ".")));
    }

    /** {@code home} holds the launcher. */
    static String mend(Path host, Path home) throws IOException {
        Path setting = host.resolve("proc/sys/kernel/apparmor_restrict_unprivileged_userns");
        Path profiles = host.resolve("etc/apparmor.d");
        boolean needsProfile = Files.exists(setting)
                && Files.readAllLines(setting).contains("1")
                && !Files.exists(profiles.resolve("bulkhead-bwrap"));
        // This profile takes every capability from what bubblewrap starts, even for root.
        boolean losesCapabilities = Files.exists(profiles.resolve("bwrap-userns-restrict"))
                && !Files.exists(profiles.resolve("disable/bwrap-userns-restrict"));
        if (needsProfile || losesCapabilities) {
            String script = home.resolve("launcher/allow-bubblewrap.sh").toString();
            return "AppArmor restricts bubblewrap here. To lift that, run `sudo '" + script.replace("'", "'\\''")
                    + "'`";
        }
        return "It needs user namespaces: on a host, run `sudo sysctl -e user.max_user_namespaces=15000"
                + " kernel.unprivileged_userns_clone=1`; a container needs a profile that allows them";
    }
}
