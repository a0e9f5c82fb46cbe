package dev.bulkhead.runtime.mounts;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.Stat;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** The requests that list folders. */
final class Listings {
    /** Over all the folders that one VM has open. */
    private static final int MAX_ENTRIES = 1_000_000;

    private static final List<String> DOTS = List.of(".", "..");
    private static final int DIRENT_SIZE = 24;

    private final NodeTable nodes;
    private final OpenFiles openFiles;
    private final GuestOnlyFiles guestOnly;

    Listings(NodeTable nodes, OpenFiles openFiles, GuestOnlyFiles guestOnly) {
        this.guestOnly = guestOnly;
        this.nodes = nodes;
        this.openFiles = openFiles;
    }

    /** With {@code plus}, each entry comes with the result of looking it up. */
    FuseReply read(FuseRequest request, boolean plus) throws IOException {
        FileHandle handle = openFiles.get(request.nextLong());
        long offset = request.nextOffset();
        FuseReply reply = new FuseReply(Math.max(0, Math.min(request.nextInt(), FuseReply.MAX_DATA)));
        // The handle's own descriptor would follow a folder that has since been moved out of sight.
        try (OpenPath folder = nodes.get(handle.node.id).locate()) {
            if (offset == 0 || handle.listing.isEmpty()) {
                handle.listing = List.of();
                openFiles.setListing(handle, list(folder, (int) (MAX_ENTRIES - openFiles.listedEntries())));
            }
            for (long index = offset; index < DOTS.size() + (long) handle.listing.size(); index++) {
                if (!add(reply, handle, folder, (int) index, plus)) {
                    break;
                }
            }
        }
        return reply;
    }

    private List<Descriptor.Entry> list(OpenPath folder, int limit) throws Errno {
        List<Descriptor.Entry> shown = new ArrayList<>(guestOnly.in(folder));
        for (Descriptor.Entry entry : folder.path().list(limit)) {
            int type = entry.type() != 0
                    ? entry.type()
                    : folder.path().find(entry.name()).map(Stat::type).orElse(0);
            if (folder.shows(type) && !folder.hides(entry.name())) {
                shown.add(new Descriptor.Entry(entry.name(), entry.inode(), type));
            }
        }
        return shown;
    }

    /** Returns whether the entry fitted. */
    private boolean add(FuseReply reply, FileHandle handle, OpenPath folder, int index, boolean plus) throws Errno {
        Descriptor.Entry entry = index < DOTS.size() ? null : handle.listing.get(index - DOTS.size());
        byte[] name = entry == null
                ? DOTS.get(index).getBytes(US_ASCII)
                : entry.name().bytes();
        int padding = -name.length & 7;
        if (reply.body().remaining() < (plus ? FuseReply.ENTRY_SIZE : 0) + DIRENT_SIZE + name.length + padding) {
            return false;
        }
        if (plus) {
            Optional<Stat> stat = entry == null ? Optional.empty() : findQuietly(folder, entry);
            // A git index is left to a lookup, since its size takes some work to find.
            if (entry != null && stat.isPresent() && !entry.name().toString().equals(GitIndex.NAME)) {
                reply.entry(nodes.lookedUp(handle.node, entry.name(), stat.get()), stat.get());
            } else {
                reply.noEntry(0);
            }
        }
        long inode = entry == null ? handle.identity.inode() : entry.inode();
        reply.longs(FuseReply.inode(handle.identity.device(), inode), index + 1L)
                .ints(name.length, (entry == null ? Stat.FOLDER : entry.type()) >> 12)
                .bytes(name)
                .zeros(padding);
        return true;
    }

    /** An entry that cannot be examined is still listed, and the guest meets the error if it asks. */
    private static Optional<Stat> findQuietly(OpenPath folder, Descriptor.Entry entry) {
        try {
            return NameOperations.visible(folder, entry.name());
        } catch (Errno e) {
            return Optional.empty();
        }
    }
}
