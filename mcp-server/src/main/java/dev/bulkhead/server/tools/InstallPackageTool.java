package dev.bulkhead.server.tools;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.packages.PackageManager;
import dev.bulkhead.policy.packages.PackageRules;
import dev.bulkhead.policy.values.Durations;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.packages.InstallReport;
import dev.bulkhead.runtime.packages.Specifiers;
import dev.bulkhead.runtime.sandbox.SandboxTasks;
import dev.bulkhead.server.protocol.ToolSpec;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

final class InstallPackageTool implements ToolHandler {
    private static final Parameter PACKAGES = Parameter.texts(
                    "packages", "Names, each with a version if you like: pandas>=2, typescript@5, jq.")
            .asRequired();
    private static final Parameter MANAGER = Parameter.choice(
            "manager",
            "Default: pip.",
            PackageManager.installable().stream().map(PackageManager::id).toList());

    private static final int MAX_LISTED = 20;

    private final SandboxTasks tasks;
    private final Policy policy;

    InstallPackageTool(SandboxTasks tasks, Policy policy) {
        this.tasks = tasks;
        this.policy = policy;
    }

    @Override
    public List<Parameter> parameters() {
        return List.of(PACKAGES, MANAGER, Parameter.SANDBOX);
    }

    @Override
    public ToolSpec spec() {
        return new ToolSpec(
                "install_package",
                "Install packages",
                "Installs pip, npm or apt (Debian) packages for execute, which can use them at once. It runs in a VM of its own"
                        + " that sees no files and reaches only the package registry. An install is all or nothing, and one that"
                        + " takes over 40 s goes on as a job. A sandbox's packages may take "
                        + policy.tool(ToolName.INSTALL_PACKAGE).limits().disk() + "."
                        + PackageManager.installable().stream()
                                .map(policy::packages)
                                .map(InstallPackageTool::describe)
                                .collect(Collectors.joining()),
                Parameter.schema(parameters()),
                false,
                false,
                true,
                true);
    }

    /** What the model would otherwise learn only from a refusal. */
    private static String describe(PackageRules rules) {
        String id = rules.manager().id();
        if (rules.mode() == PackageRules.Mode.OFF) {
            return " " + id + " is switched off.";
        }
        List<String> limits = new ArrayList<>();
        if (rules.mode() == PackageRules.Mode.CACHE_ONLY) {
            limits.add("only what the host has cached");
        }
        rules.allow().ifPresent(list -> limits.add("only " + some(list)));
        if (!rules.deny().isEmpty()) {
            limits.add("not " + some(rules.deny()));
        }
        rules.minAge().ifPresent(age -> limits.add("no release younger than " + Durations.format(age)));
        if (!rules.scripts()) {
            limits.add(rules.manager() == PackageManager.PIP ? "wheels only" : "install scripts are skipped");
        }
        if (!rules.flags().isEmpty()) {
            limits.add("also the flags " + some(rules.flags()));
        }
        if (!rules.urls().isEmpty()) {
            limits.add("also URLs under " + some(rules.urls()));
        }
        return limits.isEmpty() ? "" : " " + id + ": " + String.join("; ", limits) + ".";
    }

    private static String some(List<?> items) {
        return items.stream().limit(MAX_LISTED).toList() + (items.size() > MAX_LISTED ? " and others" : "");
    }

    @Override
    public ResultBuilder handle(ToolRequest call) throws InterruptedException {
        Specifiers wanted = new Specifiers(
                call.arguments().choice(MANAGER, PackageManager.class),
                call.arguments().texts(PACKAGES));
        return answer(tasks.install(call.context(), wanted));
    }

    static ResultBuilder answer(InstallReport report) {
        ResultBuilder answer = new ResultBuilder()
                .put(
                        "installed",
                        report.items().stream()
                                .map(item -> Map.of(
                                        "name",
                                        item.name(),
                                        "version",
                                        item.version(),
                                        "source",
                                        item.source(),
                                        "hash",
                                        item.hash()))
                                .toList());
        report.items().stream()
                .collect(Collectors.groupingBy(InstallReport.Item::source, LinkedHashMap::new, Collectors.toList()))
                .forEach((source, items) -> {
                    answer.line(
                            source.equals(InstallReport.BUNDLED)
                                    ? "Bundled in other packages:"
                                    : "Installed from " + source + ":");
                    items.forEach(
                            item -> answer.line((item.name() + " " + item.version() + " " + item.hash()).strip()));
                });
        answer.notes(report.notes());
        report.job().ifPresent(id -> JobTool.mention(answer, id));
        return answer;
    }
}
