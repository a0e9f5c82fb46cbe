package dev.bulkhead.runtime.review;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JacksonException;
import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.JsonRecords;
import dev.bulkhead.runtime.host.Stat;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * What each host file was when the sandbox first changed or removed it. The file has a line of JSON for each, and a
 * later line for a path replaces an earlier. A path whose line is lost counts as a conflict, which is the safe side.
 */
record Originals(Path file) {
    private static final int FORMAT = 1;

    /** A larger file is known by its number and times, since hashing it would hold up the guest. */
    private static final long MAX_HASHED = 8 << 20;

    /** {@code path} has one character for each byte. */
    record StoredOriginal(int format, String path, String fingerprint) {}

    static String fingerprint(Descriptor file) throws IOException {
        Stat stat = file.stat();
        try {
            if (stat.size() <= MAX_HASHED) {
                return fingerprint(FileVersion.of(file));
            }
        } catch (AccessDeniedException e) {
            // A file that cannot be read can still be removed.
        }
        return stat.identity().inode() + " " + stat.size() + " " + stat.modified() + " " + stat.changed();
    }

    static String fingerprint(FileVersion version) {
        return Integer.toOctalString(version.mode()) + " " + version.hash();
    }

    /** Whether the host's file, of which {@code version} has just been read, is the original. */
    static boolean matches(String original, Descriptor folder, FileName name, FileVersion version) throws IOException {
        if (original.equals(fingerprint(version))) {
            return true;
        }
        try (Descriptor file = folder.child(name)) {
            return version.size() > MAX_HASHED && original.equals(fingerprint(file));
        }
    }

    void add(List<FileName> route, String fingerprint) throws IOException {
        Files.writeString(
                file, line(Change.key(route), fingerprint), StandardOpenOption.CREATE, StandardOpenOption.APPEND);
    }

    /** It begins with its newline, so that a line which a kill has cut does not spoil the next. */
    private static String line(String key, String fingerprint) throws IOException {
        return "\n" + JsonRecords.MAPPER.writeValueAsString(new StoredOriginal(FORMAT, key, fingerprint));
    }

    Map<String, String> read() throws IOException {
        Map<String, String> all = new HashMap<>();
        String text = Files.exists(file) ? new String(Files.readAllBytes(file), UTF_8) : "";
        for (String line : text.lines().filter(each -> !each.isEmpty()).toList()) {
            try {
                StoredOriginal stored = JsonRecords.bind(JsonRecords.MAPPER.readTree(line), StoredOriginal.class);
                if (stored.format() == FORMAT) {
                    all.put(stored.path(), stored.fingerprint());
                }
            } catch (JacksonException e) {
                // Its path counts as a conflict.
            }
        }
        return all;
    }

    void replace(Map<String, String> all) throws IOException {
        StringBuilder text = new StringBuilder();
        for (Map.Entry<String, String> each : all.entrySet()) {
            text.append(line(each.getKey(), each.getValue()));
        }
        Folders.writeAtomically(file, text.toString().getBytes(UTF_8));
    }
}
