package dev.bulkhead.runtime.mounts;

import com.fasterxml.jackson.annotation.JsonFormat;
import com.fasterxml.jackson.annotation.JsonFormat.Shape;
import com.fasterxml.jackson.annotation.JsonValue;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;

/**
 * The content of files.json, which {@link SavedTables} writes. What comes in thousands is an array with no names.
 *
 * @param upToDate the guest has been told of all that changed in watched folders before this, or will be by the notices
 */
@SuppressWarnings("ArrayRecordComponent") // They are stored, and never compared.
record StoredTables(
        long lastNode,
        long lastHandle,
        Map<String, Long> roots,
        List<StoredName> names,
        List<StoredHandle> handles,
        OptionalLong lastPlaceholder,
        List<StoredLock> indexLocks,
        Optional<Instant> upToDate,
        List<byte[]> notices,
        List<StoredGuestFile> guestFiles) {

    /** A name with node 0 is one that the guest remembers as missing, and its row ends there. A trust of 0 is left out. */
    @JsonFormat(shape = Shape.ARRAY)
    record StoredName(long parent, byte[] name, long node, long lookups, int type, long inode, long trustSeconds) {
        @JsonValue
        List<Object> row() {
            return List.<Object>of(parent, name, node, lookups, type, inode, trustSeconds)
                    .subList(0, node == 0 ? 3 : trustSeconds == 0 ? 6 : 7);
        }
    }

    /** Only a file that has no name left has a {@code mode}, and only one that was moved a path and an inode. */
    record StoredHandle(
            long id,
            long node,
            String root,
            boolean writable,
            List<StoredEntry> listing,
            OptionalInt mode,
            Optional<byte[]> path,
            OptionalLong inode,
            OptionalLong shownInode) {}

    @JsonFormat(shape = Shape.ARRAY)
    record StoredEntry(byte[] name, long inode, int type) {}

    @JsonFormat(shape = Shape.ARRAY)
    record StoredGuestFile(long id, long root, byte[] route, int mode) {}

    record StoredLock(
            int process,
            long folder,
            long inode,
            List<StoredPlaceholder> placeholders,
            List<byte[]> removed,
            List<byte[]> conflicts) {}

    @JsonFormat(shape = Shape.ARRAY)
    record StoredPlaceholder(long id, byte[] route, int mode, long size) {}
}
