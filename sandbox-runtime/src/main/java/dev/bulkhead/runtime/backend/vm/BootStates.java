package dev.bulkhead.runtime.backend.vm;

import dev.bulkhead.runtime.host.ScratchFolder;
import dev.bulkhead.runtime.templates.Template;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/** The boot states that one driver has used, and the folder in which its VMs run. */
public final class BootStates implements AutoCloseable {
    private final Jail jail;
    private final ScratchFolder runFolder;
    private final Path all;
    private final Map<List<Object>, BootState> known = new ConcurrentHashMap<>();

    public BootStates(Path cacheFolder, Path stateFolder, Jail jail) throws IOException {
        this.jail = jail;
        all = cacheFolder.resolve("boot-states");
        runFolder = ScratchFolder.create(runFolders(stateFolder));
    }

    public static Path runFolders(Path stateFolder) {
        return stateFolder.resolve("run");
    }

    /** Boots and saves the template, unless that has been done on such hardware. */
    public BootState of(Template template, Hardware hardware, Consumer<String> progress)
            throws IOException, InterruptedException {
        BootState state = known.computeIfAbsent(
                List.of(template.id(), template.folder(), hardware),
                key -> new BootState(new VmLauncher(template, hardware, jail, runFolder), all));
        state.makeIfMissing(progress);
        return state;
    }

    public Path newScratchFolder() throws IOException {
        return runFolder.newFolder();
    }

    @Override
    public void close() throws IOException {
        known.values().forEach(BootState::close);
        runFolder.close();
    }
}
