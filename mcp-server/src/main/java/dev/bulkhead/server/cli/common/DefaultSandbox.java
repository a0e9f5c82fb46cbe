package dev.bulkhead.server.cli.common;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.StdioSandboxNames;
import dev.bulkhead.runtime.sandbox.SandboxStatus;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Collectors;

/** Which sandbox an operator means by {@code default}, when stdio servers have stored theirs under other names. */
public final class DefaultSandbox {
    private static final int MOST_NAMED = 10;

    private DefaultSandbox() {}

    /**
     * A sandbox that really has the name comes first, and then the one stdio default that is running, or that exists.
     *
     * @param destroys whether files would be lost, in which case one that is not running must be named in full
     */
    public static String storedName(String asked, List<SandboxStatus> all, boolean destroys) {
        List<SandboxStatus> meant = all.stream()
                .filter(status -> StdioSandboxNames.means(asked, name(status)))
                .toList();
        if (meant.isEmpty() || meant.stream().anyMatch(status -> name(status).equals(asked))) {
            return asked;
        }
        List<SandboxStatus> running =
                meant.stream().filter(DefaultSandbox::isRunning).toList();
        List<SandboxStatus> choice = running.isEmpty() && !destroys ? meant : running;
        if (choice.size() == 1) {
            return name(choice.get(0));
        }
        throw new Fault(
                Fault.Code.INVALID_ARGUMENT,
                "Each stdio server keeps its default sandbox under a name of its own. Give one of these, newest first: "
                        + meant.stream()
                                .sorted(Comparator.comparing(SandboxStatus::lastUsed)
                                        .reversed())
                                .limit(MOST_NAMED)
                                .map(status -> name(status) + (isRunning(status) ? " (running)" : ""))
                                .collect(Collectors.joining(", "))
                        + ". See: bulkhead sandbox list");
    }

    public static boolean isRunning(SandboxStatus status) {
        return status.state() == SandboxStatus.State.RUNNING || status.state() == SandboxStatus.State.HELD;
    }

    private static String name(SandboxStatus status) {
        return status.address().name().text();
    }
}
