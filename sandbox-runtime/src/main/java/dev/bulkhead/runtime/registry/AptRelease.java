package dev.bulkhead.runtime.registry;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.hc.client5.http.utils.DateUtils;

/** A suite's InRelease file, which lists its indexes with their hashes. The guest's apt checks the signature. */
final class AptRelease {
    private static final int LARGEST = 8 << 20;
    private static final Pattern INDEX =
            Pattern.compile("(?m)^ ([0-9a-f]{64}) +[0-9]+ ([A-Za-z0-9][A-Za-z0-9_/.+-]*)$");
    private static final Pattern DATE = Pattern.compile("(?m)^Date: (.*) (?:UTC|GMT|\\+0000)$");

    private final byte[] bytes;
    private final Map<String, String> hashes = new HashMap<>();
    private final Optional<Instant> modified;
    private final boolean byHash;

    AptRelease(CachedDocument document) throws IOException {
        bytes = document.body().readNBytes(LARGEST);
        String text = new String(bytes, UTF_8);
        INDEX.matcher(text).results().forEach(index -> hashes.put(index.group(2), index.group(1)));
        Matcher date = DATE.matcher(text);
        modified = Optional.ofNullable(DateUtils.parseStandardDate(document.lastModified()))
                .or(() ->
                        Optional.ofNullable(date.find() ? DateUtils.parseStandardDate(date.group(1) + " GMT") : null));
        byHash = text.contains("\nAcquire-By-Hash: yes");
    }

    byte[] bytes() {
        return bytes;
    }

    /** SHA-256 by path. */
    Map<String, String> hashes() {
        return hashes;
    }

    Optional<Instant> modified() {
        return modified;
    }

    /** Where to fetch an index. Its hash's address still holds while a mirror is in the middle of an update. */
    String place(String path) {
        return byHash ? path.substring(0, path.lastIndexOf('/') + 1) + "by-hash/SHA256/" + hashes.get(path) : path;
    }
}
