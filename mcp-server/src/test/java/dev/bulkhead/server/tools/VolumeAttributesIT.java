package dev.bulkhead.server.tools;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.server.support.SharedRig;
import org.junit.jupiter.api.Test;

class VolumeAttributesIT extends SharedRig {
    private static final String LOOK = "stat -c '%n %F %a %h %x %y' a b b/file again link pipe /tmp/locked";

    @Test
    void modesTimesAndLinksSurvivePauseSnapshotForkRestoreAndRestart() throws Exception {
        String before = rig.out("""
                mkdir a b /tmp/locked; echo x >b/file; ln b/file again; ln -s b link; mkfifo pipe
                touch -h -d '2001-02-03 04:05:06.789' a b b/file link pipe /tmp/locked
                chmod 000 a again; chmod 300 b; chmod 1001 /tmp/locked
                """ + LOOK, "sandbox", "work");
        assertThat(before).startsWith("a directory 0 2 2001-02-03 04:05:06.789").contains("\nb directory 300 ");
        rig.ok("sandbox", "action", "pause", "sandbox", "work");
        assertThat(rig.out(LOOK, "sandbox", "work")).isEqualTo(before);
        rig.ok("sandbox", "action", "snapshot", "sandbox", "work", "snapshot", "then");
        rig.ok("sandbox", "action", "fork", "sandbox", "work", "to", "copy");
        assertThat(rig.out(LOOK + "; chmod 755 a; rm link", "sandbox", "work")).isEqualTo(before);
        rig.ok("sandbox", "action", "restore", "sandbox", "work", "snapshot", "then");
        rig.stop();
        rig.start();
        assertThat(rig.out(LOOK, "sandbox", "work")).isEqualTo(before);
        assertThat(rig.out(LOOK, "sandbox", "copy")).isEqualTo(before);
    }
}
