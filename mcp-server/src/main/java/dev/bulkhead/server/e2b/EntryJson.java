package dev.bulkhead.server.e2b;

import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.runtime.guest.GuestFiles;
import dev.bulkhead.runtime.host.Stat;
import dev.bulkhead.runtime.session.SandboxOptions;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** A file, a folder or a link as the daemon describes it. */
final class EntryJson {
    /** The bits of a mode that say what it is. */
    static final int KIND = 0170000;

    private EntryJson() {}

    /** A link has the type of what it leads to. Every shared file appears to be the user's. */
    static Map<String, Object> of(GuestPath asked, GuestFiles.Details entry) {
        String path =
                entry.path().isEmpty() ? asked.toString() : (asked.names().isEmpty() ? "" : asked) + "/" + entry.path();
        boolean isFolder = isFolder(entry);
        Map<String, Object> json = new HashMap<>(Map.of(
                "name",
                path.substring(path.lastIndexOf('/') + 1),
                "path",
                path,
                "type",
                isFolder ? "FILE_TYPE_DIRECTORY" : "FILE_TYPE_FILE",
                "size",
                Long.toString(entry.size()),
                "mode",
                entry.mode() & 0777,
                "permissions",
                (entry.link().isPresent() ? "L" : isFolder ? "d" : "-") + permissions(entry.mode()),
                "owner",
                SandboxOptions.USER,
                "group",
                SandboxOptions.USER,
                "modifiedTime",
                Instant.EPOCH.plusNanos(entry.modifiedNanos()).toString(),
                "isSymlink",
                entry.link().isPresent()));
        entry.link().ifPresent(target -> json.put("symlinkTarget", target));
        return json;
    }

    static boolean isFolder(GuestFiles.Details entry) {
        return ((entry.link().isPresent() ? entry.targetMode() : entry.mode()) & KIND) == Stat.FOLDER;
    }

    private static String permissions(int mode) {
        return IntStream.range(0, 9)
                .mapToObj(bit -> (mode & (0400 >> bit)) == 0 ? "-" : "rwx".substring(bit % 3, bit % 3 + 1))
                .collect(Collectors.joining());
    }
}
