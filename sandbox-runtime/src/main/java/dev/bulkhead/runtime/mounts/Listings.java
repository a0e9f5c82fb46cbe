package dev.bulkhead.runtime.mounts;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.Stat;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * The requests that list folders. A guest opens no folder here, and so lists one that it has cached without asking. Its
 * place in a listing is a hash of the last name, which means the same whatever has been added or removed since.
 */
final class Listings {
    private static final int MAX_ENTRIES = 1_000_000;

    /** How many folders' entries are kept while a guest reads them in parts. */
    private static final int MAX_KEPT = 16;

    private static final int ENTRY_BYTES = 112;
    private static final List<String> DOTS = List.of(".", "..");
    private static final int DIRENT_SIZE = 24;

    /** {@code position} is where a listing goes on after this entry. */
    private record Listed(long position, Descriptor.Entry entry) {}

    private record Kept(List<Listed> entries, long bytes) {}

    private static final Comparator<Listed> ORDER = Comparator.comparingLong(Listed::position);

    private final NodeTable nodes;
    private final OpenFiles openFiles;
    private final GuestOnlyFiles guestOnly;
    private final VmLimitShare memory;
    private final Map<Long, Kept> kept = new LinkedHashMap<>(MAX_KEPT, 0.75f, true);

    Listings(NodeTable nodes, OpenFiles openFiles, GuestOnlyFiles guestOnly, VmLimitShare memory) {
        this.nodes = nodes;
        this.openFiles = openFiles;
        this.guestOnly = guestOnly;
        this.memory = memory;
    }

    /** With {@code plus}, each entry comes with the result of looking it up. */
    FuseReply read(FuseNode node, FuseRequest request, boolean plus) throws IOException {
        FileHandle saved = openFiles.all().get(request.nextLong());
        long position = request.nextOffset();
        FuseReply reply = new FuseReply(Math.max(0, Math.min(request.nextInt(), FuseReply.MAX_DATA)));
        try (OpenPath folder = node.locate()) {
            for (long dot = position; dot < DOTS.size(); dot++) {
                byte[] name = DOTS.get((int) dot).getBytes(US_ASCII);
                if (!fits(reply, name, plus)) {
                    return reply;
                }
                addName(
                        plus ? reply.noEntry(0) : reply,
                        FuseReply.inode(node.identity.device(), node.identity.inode()),
                        dot + 1,
                        name,
                        Stat.FOLDER);
            }
            List<Listed> rest = saved != null && saved.node.equals(node) && !saved.listing.isEmpty()
                    ? numbered(saved.listing).stream()
                            .filter(listed -> listed.position() > position)
                            .toList()
                    : after(position, node, folder);
            for (int i = 0;
                    i < rest.size() && fits(reply, rest.get(i).entry().name().bytes(), plus);
                    i++) {
                add(reply, node, folder, rest.get(i), plus);
            }
            if (rest.isEmpty()) {
                drop(node.id);
            }
        }
        return reply;
    }

    /** A VM that the first release paused may be in the middle of a listing, in which its place is a count. */
    private static List<Listed> numbered(List<Descriptor.Entry> entries) {
        return IntStream.range(0, entries.size())
                .mapToObj(i -> new Listed(DOTS.size() + 1L + i, entries.get(i)))
                .toList();
    }

    private List<Listed> after(long position, FuseNode node, OpenPath folder) throws IOException {
        Kept known = position == 0 ? null : kept.get(node.id);
        List<Listed> entries = known != null ? known.entries() : list(node, folder);
        int first = entries.size();
        for (int low = 0; low < first; ) {
            int middle = (low + first) >>> 1;
            if (entries.get(middle).position() > position) {
                first = middle;
            } else {
                low = middle + 1;
            }
        }
        return entries.subList(first, entries.size());
    }

    private List<Listed> list(FuseNode node, OpenPath folder) throws IOException {
        drop(node.id);
        List<Descriptor.Entry> shown = new ArrayList<>(guestOnly.in(folder));
        for (Descriptor.Entry entry : folder.path().list(MAX_ENTRIES)) {
            int type = entry.type() != 0
                    ? entry.type()
                    : folder.path().find(entry.name()).map(Stat::type).orElse(0);
            if (folder.shows(type) && !folder.hides(entry.name())) {
                shown.add(new Descriptor.Entry(entry.name(), entry.inode(), type));
            }
        }
        long bytes = shown.stream()
                .mapToLong(entry -> ENTRY_BYTES + entry.name().bytes().length)
                .sum();
        if (kept.size() == MAX_KEPT) {
            drop(kept.keySet().iterator().next());
        }
        if (!memory.take(bytes)) {
            List.copyOf(kept.keySet()).forEach(this::drop);
            memory.requireBytes(bytes, "list a folder");
        }
        List<Listed> entries = shown.stream()
                .map(entry -> new Listed(positionAfter(entry.name()), entry))
                .sorted(ORDER)
                .toList();
        kept.put(node.id, new Kept(entries, bytes));
        return entries;
    }

    /** The 64-bit FNV-1a hash, cut to what an offset may be. It never changes, since a paused VM may hold one. */
    private static long positionAfter(FileName name) {
        long hash = 0xcbf29ce484222325L;
        for (byte next : name.bytes()) {
            hash = (hash ^ (next & 0xff)) * 0x100000001b3L;
        }
        return DOTS.size() + 1 + (hash >>> 5);
    }

    private void drop(long node) {
        Kept dropped = kept.remove(node);
        if (dropped != null) {
            memory.giveBack(dropped.bytes());
        }
    }

    private static boolean fits(FuseReply reply, byte[] name, boolean plus) {
        return reply.body().remaining()
                >= (plus ? FuseReply.ENTRY_SIZE : 0) + DIRENT_SIZE + name.length + (-name.length & 7);
    }

    private void add(FuseReply reply, FuseNode node, OpenPath folder, Listed listed, boolean plus) throws Errno {
        Descriptor.Entry entry = listed.entry();
        if (plus) {
            Optional<Stat> stat = findQuietly(folder, entry);
            // A git index is left to a lookup, since its size takes some work to find.
            if (stat.isPresent() && !entry.name().toString().equals(GitIndex.NAME)) {
                reply.entry(nodes.lookedUp(node, entry.name(), stat.get()), stat.get());
            } else {
                reply.noEntry(0);
            }
        }
        long inode = FuseReply.inode(node.identity.device(), entry.inode());
        addName(reply, inode, listed.position(), entry.name().bytes(), entry.type());
    }

    private static void addName(FuseReply reply, long inode, long position, byte[] name, int type) {
        reply.longs(inode, position).ints(name.length, type >> 12).bytes(name).zeros(-name.length & 7);
    }

    /** An entry that cannot be examined is still listed, and the guest meets the error if it asks. */
    private static Optional<Stat> findQuietly(OpenPath folder, Descriptor.Entry entry) {
        try {
            return NameOperations.visible(folder, entry.name());
        } catch (Errno e) {
            return Optional.empty();
        }
    }

    static FuseReply sync(FuseNode node) throws IOException {
        try (OpenPath place = node.locate()) {
            if (place.stat().isFolder()) {
                try (Descriptor folder = place.descriptor().open(Descriptor.READ)) {
                    folder.sync();
                }
            }
        }
        return new FuseReply();
    }
}
