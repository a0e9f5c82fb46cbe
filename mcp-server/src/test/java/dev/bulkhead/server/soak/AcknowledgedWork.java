package dev.bulkhead.server.soak;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.host.Hashes;
import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.TestClient.Answer;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** What a sandbox must hold, going by the calls that the server acknowledged. */
final class AcknowledgedWork {
    private static final String SHOW =
            "sha256sum <file; cat log; echo; basename -a /usr/local/lib/python3*/dist-packages/soak_*.py";

    /** A write without an answer may have happened or not, but never in part. */
    private final Set<String> possibleHashes = new HashSet<>();

    private final Set<String> lines = new HashSet<>();

    void wrote(String content, boolean acknowledged) {
        if (acknowledged) {
            possibleHashes.clear();
        }
        possibleHashes.add(Hashes.of(content.getBytes(UTF_8)) + "  -");
    }

    void appended(String line) {
        lines.add(line);
    }

    void installed(String module) {
        lines.add(module + ".py");
    }

    void check(Rig rig, String sandbox) {
        Answer answer = rig.finish(rig.execute(SHOW, "sandbox", sandbox));
        // A call may be the one to find out that its VM has died.
        if (answer.structured().path("error").asText().equals("vm_failed")) {
            answer = rig.finish(rig.execute(SHOW, "sandbox", sandbox));
        }
        assertThat(answer.isError()).as(answer.text()).isFalse();
        List<String> found = answer.structured().path("stdout").asText().lines().toList();
        assertThat(found).as(answer.text()).containsAnyElementsOf(possibleHashes);
        assertThat(found.containsAll(lines))
                .as("%s has all of %s", answer.text(), lines)
                .isTrue();
    }
}
