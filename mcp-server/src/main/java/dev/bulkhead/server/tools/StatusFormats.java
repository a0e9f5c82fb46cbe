package dev.bulkhead.server.tools;

import dev.bulkhead.policy.tools.Backend;
import dev.bulkhead.runtime.sandbox.SandboxStatus;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;

/** A sandbox's or a snapshot's status as fields and as text, for the model and the operator alike. */
public final class StatusFormats {
    private StatusFormats() {}

    public static Map<String, Object> sandbox(SandboxStatus status, DefaultSandboxName naming) {
        Map<String, Object> fields = new LinkedHashMap<>();
        fields.put("sandbox", naming.shown(status.address().name()).text());
        fields.put("state", state(status));
        fields.put("created", time(status.created()));
        fields.put("last_used", time(status.lastUsed()));
        fields.put("expires", time(status.expires()));
        fields.put("templates", status.templates());
        fields.put("installs", status.installs());
        fields.put("vms", status.vms().stream().map(StatusFormats::vm).toList());
        fields.put("jobs", status.jobs());
        status.damage().ifPresent(damage -> fields.put("damage", damage));
        return fields;
    }

    public static String sandboxText(SandboxStatus status, DefaultSandboxName naming) {
        if (status.damage().isPresent()) {
            return "sandbox " + naming.shown(status.address().name()) + ": damaged. "
                    + status.damage().get();
        }
        StringBuilder text = new StringBuilder("sandbox "
                + naming.shown(status.address().name()) + ": " + state(status) + ", created " + time(status.created())
                + ", last used " + time(status.lastUsed()) + ", expires " + time(status.expires()) + contents(status));
        status.vms().forEach(vm -> text.append("\n  " + vmText(vm)));
        status.jobs().forEach(job -> text.append("\n  ").append(job));
        return text.toString();
    }

    public static Map<String, Object> snapshot(SandboxStatus status) {
        Map<String, Object> fields = new LinkedHashMap<>();
        fields.put("snapshot", status.address().name().text());
        fields.put("created", time(status.created()));
        fields.put("has_memory", status.state() == SandboxStatus.State.PAUSED);
        fields.put("templates", status.templates());
        fields.put("installs", status.installs());
        status.damage().ifPresent(damage -> fields.put("damage", damage));
        return fields;
    }

    public static String snapshotText(SandboxStatus status) {
        if (status.damage().isPresent()) {
            return "snapshot " + status.address().name() + ": damaged. "
                    + status.damage().get();
        }
        return "snapshot " + status.address().name() + ": "
                + (status.state() == SandboxStatus.State.PAUSED ? "memory and files" : "files only") + ", created "
                + time(status.created()) + contents(status);
    }

    private static String contents(SandboxStatus status) {
        StringBuilder text = new StringBuilder(", installs: " + status.installs());
        status.templates()
                .forEach((name, id) ->
                        text.append(", template ").append(name).append(' ').append(id));
        return text.toString();
    }

    private static String state(SandboxStatus status) {
        return status.state().name().toLowerCase(Locale.ROOT);
    }

    private static Map<String, Object> vm(SandboxStatus.Vm vm) {
        Map<String, Object> fields = new LinkedHashMap<>();
        fields.put("tool", vm.tool().id());
        fields.put("pid", vm.pid());
        fields.put("isolation", vm.backend().isolation().id());
        fields.put("backend", vm.backend().id());
        fields.put("accelerator", vm.accelerator());
        if (!vm.unenforced().isEmpty()) {
            fields.put("unenforced", vm.unenforced());
        }
        return fields;
    }

    private static String vmText(SandboxStatus.Vm vm) {
        return vm.backend() == Backend.PROCESS
                ? (vm.tool() + ": process " + vm.pid() + ", in namespaces on the host's kernel. "
                                + String.join(" ", vm.unenforced()))
                        .strip()
                : vm.tool() + " VM: process " + vm.pid() + ", " + vm.backend().id() + ", " + vm.accelerator();
    }

    private static String time(Instant time) {
        return time.truncatedTo(ChronoUnit.SECONDS).toString();
    }
}
