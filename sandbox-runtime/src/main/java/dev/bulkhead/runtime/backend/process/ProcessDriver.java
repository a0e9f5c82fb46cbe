package dev.bulkhead.runtime.backend.process;

import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.runtime.backend.Driver;
import dev.bulkhead.runtime.backend.Guest;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.ScratchFolder;
import dev.bulkhead.runtime.templates.Template;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Starts one server's guests for {@code isolation: process}. */
public final class ProcessDriver implements Driver, AutoCloseable {
    /** Before this, the limit on processes counts all of the user's, and not those in one namespace. */
    private static final List<Integer> OLDEST_KERNEL = List.of(5, 14);

    private final Bubblewrap bubblewrap;
    private final UnpackedImages trees;
    private final ControlGroups groups;
    private final ScratchFolder runFolder;

    /** Fails, with the mend, if this host lacks what can be checked without a template. */
    public ProcessDriver(Path cacheFolder, Path stateFolder) throws IOException {
        bubblewrap = usable();
        trees = new UnpackedImages(bubblewrap, cacheFolder);
        groups = ControlGroups.claim();
        runFolder = ScratchFolder.create(stateFolder.resolve("run"));
    }

    /** Says how guests would run, or throws a fault that gives the mend. */
    public static String check() throws IOException {
        return "this user can open /dev/fuse"
                + (usable().setpriv().isPresent() ? ", and code runs as user " + Bubblewrap.USER : "");
    }

    private static Bubblewrap usable() throws IOException {
        requireKernel(System.getProperty("os.version"));
        Bubblewrap found = Bubblewrap.find();
        Optional<String> obstacle = found.fuse().obstacle(found.setpriv().isPresent());
        if (obstacle.isPresent()) {
            throw notReady(obstacle.get());
        }
        return found;
    }

    static void requireKernel(String version) {
        Matcher numbers = Pattern.compile("(\\d{1,4})\\.(\\d{1,4})").matcher(version);
        if (!numbers.lookingAt()
                || Integer.parseInt(numbers.group(1)) * 10_000 + Integer.parseInt(numbers.group(2))
                        < OLDEST_KERNEL.get(0) * 10_000 + OLDEST_KERNEL.get(1)) {
            throw notReady("it needs Linux 5.14 or later, and this host has " + version);
        }
    }

    static Fault notReady(String cause) {
        return new Fault(
                Fault.Code.HOST_NOT_READY,
                "`isolation: process` cannot be used: " + cause + ". Or write `isolation: microvm`.");
    }

    @Override
    public void prepare(Template template, ToolPolicy tool, Consumer<String> progress)
            throws IOException, InterruptedException {
        trees.of(template, progress);
    }

    @Override
    public Guest restore(Template template, ToolPolicy tool, Consumer<String> progress)
            throws IOException, InterruptedException {
        UnpackedImages.Unpacked unpacked = trees.of(template, progress);
        ProcessGuest guest = new ProcessGuest(trees, unpacked, runFolder.newFolder(), groups.missing());
        try {
            guest.start(bubblewrap, groups, tool.limits());
            return guest;
        } catch (IOException | InterruptedException | RuntimeException e) {
            guest.close();
            throw e;
        }
    }

    /** It equals no VM's, so what a VM saved is never handed to {@link #resume}. */
    @Override
    public String fingerprint(Template template, ToolPolicy tool, Consumer<String> progress) {
        return ProcessGuest.FINGERPRINT;
    }

    @Override
    public Guest resume(Template template, ToolPolicy tool, Path images, List<Path> layers) throws IOException {
        throw ProcessGuest.cannotSave();
    }

    @Override
    public void close() throws IOException {
        runFolder.close();
    }
}
