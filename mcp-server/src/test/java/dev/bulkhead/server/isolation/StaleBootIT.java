package dev.bulkhead.server.isolation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.server.support.Rig;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The policy leaves the accelerator open, so on a host with KVM this shows that the server keeps to it. */
class StaleBootIT {
    private static final String STALE = "what this monitor cannot load";

    private static String accelerator(Rig rig) {
        assertThat(rig.out("echo ran")).isEqualTo("ran");
        return rig.ok("sandbox", "action", "status").at("/vms/0/accelerator").asText();
    }

    @Test
    void aSavedBootThatCannotBeRestoredIsReplacedOnTheSameAccelerator() throws Exception {
        try (Rig healthy = new Rig().start();
                Rig rig = new Rig()) {
            String accelerator = accelerator(healthy);
            Path cache = staleCopyOfCache(rig.home.resolve("cache/bulkhead"));
            rig.env("XDG_CACHE_HOME", rig.home.resolve("cache").toString()).start();

            assertThat(accelerator(rig)).isNotEmpty().isEqualTo(accelerator);
            assertThat(rig.server().stderr().text()).contains("could not be restored, so the template is booted again");
            assertThat(Folders.list(cache.resolve("boot-states")))
                    .filteredOn(boot -> boot.resolve("state").toFile().length() > STALE.length())
                    .hasSize(1);
        }
    }

    /** Shares the templates, memory and disks with the real cache, which stays as it is. */
    private static Path staleCopyOfCache(Path copy) throws IOException {
        Path real =
                Path.of(System.getenv().getOrDefault("XDG_CACHE_HOME", System.getenv("HOME") + "/.cache"), "bulkhead");
        Folders.createPrivate(copy);
        Files.createSymbolicLink(copy.resolve("templates"), real.resolve("templates"));
        for (Path boot : Folders.list(real.resolve("boot-states"))) {
            if (Files.exists(boot.resolve("state")) && !boot.endsWith("saving")) {
                Path stale = Files.createDirectories(copy.resolve("boot-states").resolve(boot.getFileName()));
                Files.writeString(stale.resolve("state"), STALE);
                for (String name : List.of("memory", "disk")) {
                    Files.createSymbolicLink(stale.resolve(name), boot.resolve(name));
                }
            }
        }
        return copy;
    }
}
