package dev.bulkhead.runtime.mounts;

import dev.bulkhead.runtime.audit.AuditEvent;
import dev.bulkhead.runtime.audit.AuditTrail;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.guest.Agent;
import dev.bulkhead.runtime.guest.FileEvent;
import dev.bulkhead.runtime.guest.FuseServer;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.Stat;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.LongSupplier;

/**
 * Serves one VM's shares over FUSE. The requests may come from a hostile kernel, so nothing here
 * counts on a check that an honest one would have made.
 */
public final class FileServer implements FuseServer, AutoCloseable {
    private static final Stat TOP = new Stat(
            new Stat.Identity(0, 1, Stat.FOLDER),
            Stat.FOLDER | 0500,
            2,
            0,
            0,
            0,
            0,
            Instant.EPOCH,
            Instant.EPOCH,
            Instant.EPOCH);

    private final RefusalNotes notes = new RefusalNotes();
    private final VmLimitShare memory;
    private final NodeTable nodes;
    private final OpenFiles openFiles;
    private final FileAudit record;
    private final WriteDrafts drafts;
    private final GitCheckouts checkouts;
    private final NameOperations names;
    private final AttributeOperations attributes;
    private final Listings listings;
    private final GuestOnlyFiles guestOnly;
    private final WatcherEvents events;
    private final CacheInvalidation invalidation;
    private boolean closed;

    /** For a VM that is nobody's, and so leaves no trail. */
    public FileServer(List<Share> shares) {
        this(
                shares,
                AuditTrail.none(),
                VmLimitShare.unlimited(),
                VmLimitShare.unlimited(),
                NodeWatches.none(),
                Optional.empty());
    }

    public FileServer(List<Share> shares, AuditTrail trail, ServerMounts.ForTenant tenant) {
        this(
                shares,
                trail,
                tenant.newDescriptorAllowance(),
                tenant.newMemoryAllowance(),
                tenant.newWatches(),
                Optional.of(tenant.journal()).filter(unused -> FileAudit.writesByDraft(trail)));
    }

    private FileServer(
            List<Share> shares,
            AuditTrail trail,
            VmLimitShare descriptors,
            VmLimitShare memory,
            NodeWatches watches,
            Optional<DraftJournal> journal) {
        this.memory = memory;
        nodes = new NodeTable(memory, watches);
        IndexViews views = new IndexViews(nodes, memory, notes);
        openFiles = new OpenFiles(views, watches, descriptors, memory);
        record = new FileAudit(nodes, trail);
        drafts = new WriteDrafts(journal);
        checkouts = new GitCheckouts(nodes, views, record, notes, memory);
        names = new NameOperations(nodes, openFiles, record, drafts, views, checkouts);
        attributes = new AttributeOperations(nodes, views);
        guestOnly = new GuestOnlyFiles(nodes);
        listings = new Listings(nodes, openFiles, guestOnly, memory);
        events = new WatcherEvents(nodes, names, attributes);
        invalidation = new CacheInvalidation(nodes, events, notes);
        try {
            shares.forEach(share -> nodes.addRoot(share, nodes.nextId()));
        } catch (RuntimeException e) {
            nodes.close();
            throw e;
        }
    }

    /** Its numbers are none that a later server of the same guest will use, so what the guest remembers of it is harmless. */
    public static FileServer apart(Share share) {
        FileServer server = new FileServer(List.of());
        server.nodes.continueAfter(1L << 60);
        server.openFiles.continueAfter(1L << 60);
        server.nodes.addRoot(share, server.nodes.nextId());
        return server;
    }

    /** Continues from what {@link #save} wrote. Remove the folder afterwards: it holds files that have no name. */
    public static FileServer load(List<Share> shares, Path folder, AuditTrail trail, ServerMounts.ForTenant tenant)
            throws IOException {
        FileServer server = new FileServer(List.of(), trail, tenant);
        try {
            new SavedTables(server.nodes, server.openFiles, server.checkouts, server.guestOnly, folder).load(shares);
            return server;
        } catch (FileRefusal noRoom) {
            server.close();
            throw new Fault(
                    Fault.Code.LIMIT_REACHED,
                    "The sandbox is still paused, and nothing is lost. " + noRoom.getMessage(),
                    noRoom);
        } catch (IOException | RuntimeException e) {
            server.close();
            throw e;
        }
    }

    public synchronized void save(Path folder) throws IOException {
        Instant upToDate = Instant.now();
        invalidation.check(false);
        new SavedTables(nodes, openFiles, checkouts, guestOnly, folder).save(upToDate);
    }

    /** Where the guest is to put each share, outer ones first. */
    public synchronized List<Agent.Binding> bindings() {
        List<Agent.Binding> bindings = new ArrayList<>();
        for (FuseNode root : nodes.roots()) {
            // A write that the guest's kernel refused by itself would never reach the audit log, which is for mounts.
            boolean readOnly = !root.share.writable() && root.share.guard().isEmpty();
            bindings.add(new Agent.Binding(Long.toString(root.id), root.share.at(), readOnly));
        }
        bindings.sort(Comparator.comparingInt(binding -> binding.at().names().size()));
        return bindings;
    }

    /** Batches of notices that bring the guest's caches up to date for a call. */
    public synchronized List<byte[]> changes() {
        checkouts.dropReleased();
        invalidation.check(true);
        return nodes.notices.take();
    }

    /**
     * Lets the guest be kept up to date between calls.
     *
     * @param listener is called, and must not block, while {@link #news} may have something
     * @param guestTime nanoseconds that pass as the guest's do
     */
    public synchronized void follow(Runnable listener, LongSupplier guestTime) {
        nodes.clock = guestTime;
        nodes.watches.onNews(listener);
    }

    /** As {@link #changes}, between calls. */
    public synchronized List<byte[]> news() {
        invalidation.check(false);
        return nodes.notices.take();
    }

    /** Takes back batches that may not have reached the guest. */
    public synchronized void undelivered(List<byte[]> batches) {
        nodes.notices.putBack(batches);
        nodes.watches.remind();
    }

    /** The changes of which the guest's programs have not heard. Their notices must have been delivered. */
    public synchronized List<FileEvent> takeEvents() {
        return events.take();
    }

    @Override
    public synchronized void eventsRepeatedBy(int thread) {
        events.repeatedBy(thread);
    }

    /** Why requests were refused since this was last called, as sentences for a tool's result. */
    public synchronized List<String> drainNotes() {
        return notes.drain();
    }

    @Override
    public Optional<byte[]> serve(byte[] message) {
        return serve(message, false);
    }

    @Override
    public synchronized Optional<byte[]> serve(byte[] message, boolean withHints) {
        if (message.length < FuseRequest.HEADER_SIZE) {
            return Optional.empty();
        }
        FuseRequest request = new FuseRequest(message);
        RequestEffects effects = new RequestEffects(request.again(), nodes, openFiles);
        Optional<byte[]> reply = effects.places.isEmpty() ? answer(request) : answerChange(request, effects);
        if (!withHints || reply.isEmpty()) {
            return reply;
        }
        if (request.opcode() == Opcode.RELEASE || request.opcode() == Opcode.RELEASEDIR) {
            return Optional.empty(); // the relay has answered
        }
        ByteArrayOutputStream all = new ByteArrayOutputStream(reply.get().length + 256);
        effects.nodes().forEach(node -> all.writeBytes(attributes.hint(node)));
        all.writeBytes(reply.get());
        return Optional.of(all.toByteArray());
    }

    private Optional<byte[]> answerChange(FuseRequest request, RequestEffects effects) {
        nodes.watches.expect(effects.places);
        try {
            return answer(request);
        } finally {
            nodes.watches.expect(List.of());
            for (FuseNode folder : effects.namedFolders()) {
                if (folder.share.layers().isPresent() && request.opcode() != Opcode.MKDIR) {
                    nodes.watches.suspect(folder, null);
                }
            }
        }
    }

    private Optional<byte[]> answer(FuseRequest request) {
        Optional<AuditEvent> intent = Optional.empty();
        int errno;
        try {
            if (request.opcode() == Opcode.FORGET || request.opcode() == Opcode.BATCH_FORGET) {
                forget(request);
                return Optional.empty();
            }
            // Requests are served in order, so the one to interrupt has been answered.
            if (request.opcode() == Opcode.INTERRUPT) {
                return Optional.empty();
            }
            Optional<FuseReply> madeUp = withoutTheHost(request);
            if (madeUp.isPresent()) {
                return Optional.of(madeUp.get().finish(request.unique(), 0));
            }
            intent = record.intent(request.again());
            FuseReply reply = dispatch(request);
            intent.ifPresent(record::done);
            return Optional.of(reply.finish(request.unique(), 0));
        } catch (FileRefusal e) {
            record.refused(intent, e).ifPresent(notes::add);
            errno = e.errno();
        } catch (IOException e) {
            errno = e instanceof Errno known ? known.number() : Errno.EIO;
        }
        return Optional.of(new FuseReply(0).finish(request.unique(), -errno));
    }

    /** Answers the requests that change nothing on the host, although they seem to. */
    private Optional<FuseReply> withoutTheHost(FuseRequest request) throws IOException {
        if (closed) {
            throw new Errno(Errno.ESTALE);
        }
        Optional<FuseReply> reply = events.serve(request.again());
        reply = reply.isPresent() ? reply : checkouts.serve(request.again());
        return reply.isPresent() ? reply : guestOnly.serve(request.again());
    }

    private void forget(FuseRequest request) throws Errno {
        if (request.opcode() == Opcode.FORGET) {
            nodes.forget(request.nodeId(), request.nextLong());
            return;
        }
        for (int count = (int) request.nextLong(); count > 0; count--) {
            nodes.forget(request.nextLong(), request.nextLong());
        }
    }

    private FuseReply dispatch(FuseRequest request) throws IOException {
        long id = request.nodeId();
        return switch (request.opcode()) {
            case Opcode.INIT -> greet();
            case Opcode.LOOKUP ->
                id == NodeTable.TOP ? lookUpRoot(request.nextName()) : names.lookUp(nodes.get(id), request.nextName());
            case Opcode.GETATTR ->
                id == NodeTable.TOP
                        ? new FuseReply().attributes(TOP, NodeTable.WATCHED_TRUST_SECONDS)
                        : attributes.get(nodes.get(id));
            case Opcode.STATFS ->
                id == NodeTable.TOP ? AttributeOperations.space(0, 0, 0, 0) : attributes.measure(nodes.get(id));
            case Opcode.SETATTR -> attributes.set(nodes.get(id), request);
            case Opcode.READLINK -> attributes.readLink(nodes.get(id));
            case Opcode.SYMLINK -> names.makeLink(nodes.get(id), request);
            case Opcode.MKNOD -> names.makeNode(nodes.get(id), request);
            case Opcode.MKDIR -> names.makeFolder(nodes.get(id), request);
            case Opcode.CREATE -> names.create(nodes.get(id), request);
            case Opcode.LINK -> names.addName(nodes.get(id), request);
            case Opcode.UNLINK, Opcode.RMDIR ->
                names.remove(nodes.get(id), request.nextName(), request.opcode() == Opcode.RMDIR);
            case Opcode.RENAME, Opcode.RENAME2 -> {
                FuseReply reply = names.rename(nodes.get(id), request, request.opcode() == Opcode.RENAME2);
                guestOnly.renamed(request.again());
                yield reply;
            }
            case Opcode.OPEN -> openFiles.open(nodes.get(id), request.nextInt());
            case Opcode.READ -> openFiles.read(request);
            case Opcode.WRITE -> openFiles.write(request);
            case Opcode.FSYNC -> openFiles.sync(request);
            case Opcode.FSYNCDIR -> Listings.sync(nodes.get(id));
            case Opcode.RELEASE, Opcode.RELEASEDIR -> openFiles.release(request);
            case Opcode.READDIR, Opcode.READDIRPLUS ->
                listings.read(nodes.get(id), request, request.opcode() == Opcode.READDIRPLUS);
            // The guest's kernel then does without, or does it itself, as with locks and opening folders.
            default -> throw new Errno(Errno.ENOSYS);
        };
    }

    /**
     * There is no write-back cache: a write has reached the host when it returns, and the guest goes on
     * believing the host about sizes and times.
     */
    private static FuseReply greet() {
        int asyncRead = 1;
        int atomicTruncate = 1 << 3;
        int bigWrites = 1 << 5;
        int dropCacheOnChange = 1 << 12;
        int listWithAttributes = 3 << 13;
        int cacheLinks = 1 << 23;
        int features = cacheLinks | asyncRead | atomicTruncate | bigWrites | dropCacheOnChange | listWithAttributes;
        int backgroundRequests = 16 | 12 << 16;
        return new FuseReply()
                .ints(7, 31, FuseReply.MAX_DATA, features, backgroundRequests, FuseReply.MAX_DATA, 1)
                .zeros(36);
    }

    private FuseReply lookUpRoot(FileName name) throws IOException {
        for (FuseNode root : nodes.roots()) {
            if (name.toString().equals(Long.toString(root.id))) {
                try (OpenPath place = root.locate()) {
                    nodes.told(root, place.stat());
                    return new FuseReply().entry(root, place.stat());
                }
            }
        }
        throw new Errno(Errno.ENOENT);
    }

    @Override
    public synchronized void close() {
        closed = true;
        openFiles.close();
        drafts.close();
        nodes.close();
        memory.close();
    }
}
