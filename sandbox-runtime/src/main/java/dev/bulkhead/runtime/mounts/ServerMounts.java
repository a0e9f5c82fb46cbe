package dev.bulkhead.runtime.mounts;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.mounts.Mount;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.TenantLimit;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What the file servers of one process share: the mounts' roots, which outlast a reload, and its descriptors, watches and heap. */
public final class ServerMounts implements AutoCloseable {
    private static final long FREE_DESCRIPTORS = 64;
    private static final long FREE_GIT_FOLDERS = 8;
    private static final long FREE_WATCHES = 8;
    private static final long FREE_BYTES = 2 << 20;
    private static final Pattern DESCRIPTOR_LIMIT = Pattern.compile("Max open files +(\\d+)");

    private final MountHistory history;
    private final DraftJournal journal;
    private final TenantLimit descriptors;
    private final TenantLimit memory;
    private final TenantLimit watchCount;
    private final FolderWatches watches = new FolderWatches();
    private final Map<Path, HostRoot> roots = new HashMap<>();
    private final Map<String, GitFolders> gitFolders = new HashMap<>();

    /** One tenant's part. */
    public final class ForTenant {
        private final String tenant;

        private ForTenant(String tenant) {
            this.tenant = tenant;
        }

        HostRoot root(Mount mount) {
            return rootOf(mount);
        }

        GitFolders gitFolders() {
            synchronized (ServerMounts.this) {
                return gitFolders.computeIfAbsent(
                        tenant, unused -> new GitFolders(new VmLimitShare(descriptors, tenant, FREE_GIT_FOLDERS)));
            }
        }

        VmLimitShare newDescriptorAllowance() {
            return new VmLimitShare(descriptors, tenant, FREE_DESCRIPTORS);
        }

        VmLimitShare newMemoryAllowance() {
            return new VmLimitShare(memory, tenant, FREE_BYTES);
        }

        NodeWatches newWatches() {
            return new NodeWatches(watches, new VmLimitShare(watchCount, tenant, FREE_WATCHES));
        }

        DraftJournal journal() {
            return journal;
        }
    }

    /** Removes the drafts that killed servers left. */
    public ServerMounts(Path stateFolder) {
        this(stateFolder, descriptorLimit() / 4 * 3, Runtime.getRuntime().maxMemory() / 2);
    }

    /** A tenant may have half of each. */
    ServerMounts(Path stateFolder, long allDescriptors, long allBytes) {
        history = new MountHistory(stateFolder);
        journal = new DraftJournal(stateFolder);
        descriptors = new TenantLimit(allDescriptors / 2, allDescriptors);
        memory = new TenantLimit(allBytes / 2, allBytes);
        long allWatches = FolderWatches.limit();
        watchCount = new TenantLimit(allWatches / 2, allWatches);
        journal.sweep();
    }

    private static long descriptorLimit() {
        try {
            Matcher limit = DESCRIPTOR_LIMIT.matcher(Files.readString(Path.of("/proc/self/limits")));
            return limit.find() ? Long.parseLong(limit.group(1)) : Integer.MAX_VALUE;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public ForTenant of(String tenant) {
        return new ForTenant(tenant);
    }

    /** Takes hold of these policies' roots, and lets go of all others. A root that is held already stays the same. */
    public synchronized void hold(List<Policy> policies) {
        Set<Path> wanted = new HashSet<>();
        for (Policy policy : policies) {
            for (Mount mount : HostMounts.allMounts(policy)) {
                wanted.add(mount.host());
                try {
                    rootOf(mount);
                } catch (Fault unusable) {
                    // The first VM that needs it is told why.
                }
            }
        }
        for (Path path : List.copyOf(roots.keySet())) {
            if (!wanted.contains(path)) {
                roots.remove(path).close();
            }
        }
    }

    private synchronized HostRoot rootOf(Mount mount) {
        HostRoot root = roots.get(mount.host());
        if (root == null) {
            root = HostMounts.open(mount, history);
            roots.put(mount.host(), root);
            history.remember(root);
        }
        return root;
    }

    @Override
    public synchronized void close() {
        roots.values().forEach(HostRoot::close);
        gitFolders.values().forEach(GitFolders::close);
        watches.close();
    }
}
