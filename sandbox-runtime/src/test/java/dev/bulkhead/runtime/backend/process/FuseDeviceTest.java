package dev.bulkhead.runtime.backend.process;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class FuseDeviceTest {
    private static String guestCommand(boolean root, boolean openToAll) {
        Bubblewrap bubblewrap = new Bubblewrap(
                Path.of("/bwrap"),
                root ? Optional.of(Path.of("/setpriv")) : Optional.empty(),
                new FuseDevice(true, true, openToAll));
        return String.join(" ", bubblewrap.guest(Path.of("/cache/agent"), List.of(), List.of()));
    }

    @Test
    void rootGivesItsGuestAPrivateNodeOnlyIfTheHostsIsClosedToOthers() {
        assertThat(guestCommand(true, false))
                .contains("-- /run/agent --fuse-node /run/devices 65532 /setpriv --reuid=65532")
                .contains("--dev-bind /run/devices/fuse /dev/fuse");
        assertThat(List.of(guestCommand(true, true), guestCommand(false, true), guestCommand(false, false)))
                .allSatisfy(command -> assertThat(command)
                        .contains("--dev-bind /dev/fuse /dev/fuse")
                        .doesNotContain("--fuse-node"));
    }

    @Test
    void eachObstacleHasTheMendThatRemovesIt() {
        assertThat(new FuseDevice(true, true, false).obstacle(true)).isEmpty();
        assertThat(new FuseDevice(true, true, true).obstacle(false)).isEmpty();
        assertThat(new FuseDevice(true, false, false).obstacle(false).orElseThrow())
                .endsWith("Run `sudo chmod 666 /dev/fuse`");
        assertThat(new FuseDevice(false, false, false).obstacle(false).orElseThrow())
                .contains("modprobe fuse && chmod 666 /dev/fuse");
        assertThat(new FuseDevice(false, false, false).obstacle(true).orElseThrow())
                .contains("`modprobe fuse`");
        assertThat(new FuseDevice(true, false, true).obstacle(false).orElseThrow())
                .contains("--device /dev/fuse", "DeviceAllow")
                .doesNotContain("chmod");
    }
}
