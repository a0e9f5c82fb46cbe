package dev.bulkhead.policy;

import dev.bulkhead.policy.mounts.Mount;
import dev.bulkhead.policy.tools.Program;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.policy.values.GuestPath;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Keeps the code of custom tools and hosted servers apart from what the model can write. */
public final class CodePlaces {
    private CodePlaces() {}

    /** The host paths of the mounts that hold such code. A program may load any file beside it, so all of each counts. */
    static List<Path> onHost(Policy policy) {
        return enabled(policy)
                .flatMap(tool -> paths(policy, tool).stream().flatMap(path -> tool.mountAt(path).stream()))
                .map(Mount::host)
                .distinct()
                .toList();
    }

    /** Throws an IllegalArgumentException for code in a place that is there to be written. */
    public static Policy checked(Policy policy) {
        enabled(policy).forEach(tool -> paths(policy, tool).forEach(path -> check(policy, tool, path)));
        return policy;
    }

    private static void check(Policy policy, ToolPolicy tool, GuestPath path) {
        String mend = ", so the model could replace it. Keep the code in a folder of its own, and mount that read-only";
        Optional<Mount> holder = tool.mountAt(path);
        if (holder.isEmpty() && tool.volumes().stream().anyMatch(path::startsWith)) {
            throw new IllegalArgumentException(
                    tool.key() + " loads code from " + path + ", which the sandbox's tools share" + mend);
        }
        for (ToolPolicy writer : enabled(policy).toList()) {
            for (Mount mount : writer.mounts()) {
                if (holder.isPresent()
                        && mount.access().canWrite()
                        && mount.host().startsWith(holder.get().host())) {
                    throw new IllegalArgumentException(tool.key() + " loads code from its mount of "
                            + holder.get().host() + ", and " + writer.name() + " can write " + mount.host() + mend);
                }
            }
        }
    }

    private static Stream<ToolPolicy> enabled(Policy policy) {
        return policy.tools().values().stream().filter(ToolPolicy::enabled);
    }

    private static List<GuestPath> paths(Policy policy, ToolPolicy tool) {
        return policy.program(tool.name()).map(Program::codePaths).orElse(List.of());
    }
}
