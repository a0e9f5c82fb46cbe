package dev.bulkhead.server.tools;

import dev.bulkhead.runtime.sandbox.Status;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;

/** A sandbox's or a snapshot's status as fields and as text, for the model and the operator alike. */
public final class StatusForms {
    private StatusForms() {}

    public static Map<String, Object> sandbox(Status status, Naming naming) {
        Map<String, Object> fields = new LinkedHashMap<>();
        fields.put("sandbox", naming.shown(status.address().name()).text());
        fields.put("state", state(status));
        fields.put("created", time(status.created()));
        fields.put("last_used", time(status.lastUsed()));
        fields.put("expires", time(status.expires()));
        fields.put("templates", status.templates());
        fields.put("installs", status.installs());
        fields.put(
                "vms",
                status.vms().stream()
                        .map(vm -> Map.of("tool", vm.tool().id(), "pid", vm.pid(), "accelerator", accelerator(vm)))
                        .toList());
        fields.put("jobs", status.jobs());
        return fields;
    }

    public static String sandboxText(Status status, Naming naming) {
        StringBuilder text = new StringBuilder("sandbox "
                + naming.shown(status.address().name()) + ": " + state(status) + ", created " + time(status.created())
                + ", last used " + time(status.lastUsed()) + ", expires " + time(status.expires()) + contents(status));
        status.vms()
                .forEach(vm ->
                        text.append("\n  " + vm.tool().id() + " VM: process " + vm.pid() + ", " + accelerator(vm)));
        status.jobs().forEach(job -> text.append("\n  ").append(job));
        return text.toString();
    }

    public static Map<String, Object> snapshot(Status status) {
        Map<String, Object> fields = new LinkedHashMap<>();
        fields.put("snapshot", status.address().name().text());
        fields.put("created", time(status.created()));
        fields.put("has_memory", status.state() == Status.State.PAUSED);
        fields.put("templates", status.templates());
        fields.put("installs", status.installs());
        return fields;
    }

    public static String snapshotText(Status status) {
        return "snapshot " + status.address().name() + ": "
                + (status.state() == Status.State.PAUSED ? "memory and files" : "files only") + ", created "
                + time(status.created()) + contents(status);
    }

    private static String contents(Status status) {
        StringBuilder text = new StringBuilder(", installs: " + status.installs());
        status.templates()
                .forEach((name, id) ->
                        text.append(", template ").append(name).append(' ').append(id));
        return text.toString();
    }

    private static String state(Status status) {
        return status.state().name().toLowerCase(Locale.ROOT);
    }

    private static String accelerator(Status.Vm vm) {
        return vm.kvm() ? "kvm" : "emulation";
    }

    private static String time(Instant time) {
        return time.truncatedTo(ChronoUnit.SECONDS).toString();
    }
}
