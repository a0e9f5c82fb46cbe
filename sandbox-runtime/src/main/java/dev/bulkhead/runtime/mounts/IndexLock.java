package dev.bulkhead.runtime.mounts;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import java.io.IOException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** A guest process that has locked a git index, and the placeholders that it alone is shown. */
final class IndexLock {
    /** A file that git believes it has made. Its content goes nowhere. */
    static final class Placeholder {
        final long id;
        final List<FileName> route;
        final int mode;
        long size;

        Placeholder(long id, List<FileName> route, int mode) {
            this.id = id;
            this.route = route;
            this.mode = mode;
        }
    }

    final int process;
    final FuseNode gitFolder;
    final long inode;
    final Map<List<FileName>, Placeholder> made = new HashMap<>();
    final Map<Long, Placeholder> byId = new HashMap<>();

    /** The withheld files that git believes it has removed. */
    final Set<List<FileName>> removed = new HashSet<>();

    /** The withheld files that a merge has left unmerged. */
    final Set<List<FileName>> conflicts = new HashSet<>();

    /** What has been taken from the VM's memory allowance for these. */
    long bytes;

    IndexLock(int process, FuseNode gitFolder, long inode) {
        this.process = process;
        this.gitFolder = gitFolder;
        this.inode = inode;
    }

    Share share() {
        return gitFolder.share;
    }

    boolean isHeld() {
        try (OpenPath folder = gitFolder.locate()) {
            return folder.descriptor()
                            .stat(FileName.of(IndexViews.LOCK))
                            .identity()
                            .inode()
                    == inode;
        } catch (Errno e) {
            return false;
        }
    }

    void add(Placeholder placeholder) {
        removed.remove(placeholder.route);
        made.put(placeholder.route, placeholder);
        byId.put(placeholder.id, placeholder);
    }

    /** All that takes memory. */
    List<List<FileName>> routes() {
        return Stream.of(byId.values().stream().map(each -> each.route), removed.stream(), conflicts.stream())
                .flatMap(routes -> routes)
                .toList();
    }

    void save(ObjectNode saved) {
        saved.put("process", process).put("folder", gitFolder.id).put("inode", inode);
        ArrayNode placeholders = saved.putArray("placeholders");
        byId.values()
                .forEach(each -> placeholders
                        .addArray()
                        .add(each.id)
                        .add(FileName.join(each.route))
                        .add(each.mode)
                        .add(each.size));
        ArrayNode gone = saved.putArray("removed");
        removed.forEach(route -> gone.add(FileName.join(route)));
        ArrayNode unmerged = saved.putArray("conflicts");
        conflicts.forEach(route -> unmerged.add(FileName.join(route)));
    }

    static IndexLock load(JsonNode saved, FuseNode gitFolder) throws IOException {
        IndexLock lock = new IndexLock(
                saved.path("process").asInt(), gitFolder, saved.path("inode").asLong());
        for (JsonNode each : saved.path("placeholders")) {
            Placeholder placeholder = new Placeholder(
                    each.path(0).asLong(), route(each.path(1)), each.path(2).asInt());
            placeholder.size = each.path(3).asLong();
            lock.add(placeholder);
        }
        for (JsonNode each : saved.path("removed")) {
            lock.removed.add(route(each));
        }
        for (JsonNode each : saved.path("conflicts")) {
            lock.conflicts.add(route(each));
        }
        return lock;
    }

    private static List<FileName> route(JsonNode saved) throws IOException {
        return FileName.split(SavedTables.bytes(saved));
    }
}
