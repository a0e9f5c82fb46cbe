package dev.bulkhead.runtime.sandbox;

import dev.bulkhead.policy.tools.Backend;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import dev.bulkhead.runtime.sandbox.store.SandboxManifest;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * A sandbox or a snapshot, as it is now.
 *
 * @param templates the id of each template that it uses, by name
 * @param installs how many package layers it has
 * @param jobs the ids of those that have not ended
 * @param damage for the state {@code DAMAGED}, what is wrong and what can be done
 */
public record SandboxStatus(
        SandboxAddress address,
        State state,
        Instant created,
        Instant lastUsed,
        Instant expires,
        Map<String, String> templates,
        int installs,
        List<Vm> vms,
        List<String> jobs,
        Optional<String> damage) {
    public enum State {
        /** This process holds it. */
        RUNNING,
        /** Another process holds it. */
        HELD,
        /** Its files and its execute VM are on disk. */
        PAUSED,
        /** Only its files and packages are on disk. */
        STOPPED,
        /** What its folder says of it cannot be read. */
        DAMAGED
    }

    /** A running VM, with its process id on the host and the limits that this host cannot hold it to. */
    public record Vm(ToolName tool, long pid, Backend backend, String accelerator, List<String> unenforced) {}

    static SandboxStatus of(
            SandboxAddress address, SandboxManifest manifest, State state, List<Vm> vms, List<String> jobs) {
        return new SandboxStatus(
                address,
                state,
                manifest.created,
                manifest.lastUsed,
                manifest.expires,
                byShortName(manifest.templates),
                manifest.layers.size(),
                vms,
                jobs,
                Optional.empty());
    }

    static SandboxStatus damaged(SandboxAddress address, SandboxManifest manifest, String damage) {
        return new SandboxStatus(
                address,
                State.DAMAGED,
                manifest.created,
                manifest.lastUsed,
                manifest.expires,
                byShortName(manifest.templates),
                manifest.layers.size(),
                List.of(),
                List.of(),
                Optional.of(damage));
    }

    /** A template file is known by its path on the host, which is not the model's to see. */
    private static Map<String, String> byShortName(Map<String, String> templates) {
        Map<String, String> shown = new TreeMap<>();
        templates.forEach((name, id) -> shown.put(name.substring(name.lastIndexOf('/') + 1), id));
        return shown;
    }
}
