package dev.bulkhead.server.tools;

import dev.bulkhead.policy.PackageManager;
import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.ToolName;
import dev.bulkhead.runtime.packages.Installed;
import dev.bulkhead.runtime.packages.Specifiers;
import dev.bulkhead.runtime.sandbox.Sandboxes;
import dev.bulkhead.server.protocol.ToolSpec;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

final class InstallPackageTool implements Handler {
    private static final Parameter PACKAGES = Parameter.texts(
                    "packages", "Names, each with a version if you like: pandas>=2, typescript@5, jq.")
            .asRequired();
    private static final Parameter MANAGER = Parameter.choice(
            "manager",
            "Default: pip.",
            Stream.of(PackageManager.values()).map(PackageManager::id).toList());

    private final Sandboxes sandboxes;
    private final Policy policy;

    InstallPackageTool(Sandboxes sandboxes, Policy policy) {
        this.sandboxes = sandboxes;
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
                        + policy.tool(ToolName.INSTALL_PACKAGE).limits().disk() + ".",
                Parameter.schema(parameters()),
                false,
                false,
                true,
                true);
    }

    @Override
    public Answer handle(Call call) throws InterruptedException {
        Specifiers wanted = new Specifiers(
                call.arguments().choice(MANAGER, PackageManager.class),
                call.arguments().texts(PACKAGES));
        return answer(sandboxes.install(call.sandbox(), wanted, call.progress()));
    }

    static Answer answer(Installed report) {
        Answer answer = new Answer()
                .put(
                        "installed",
                        report.items().stream()
                                .map(item ->
                                        Map.of("name", item.name(), "version", item.version(), "source", item.source()))
                                .toList());
        if (!report.items().isEmpty()) {
            answer.line("Installed from " + report.items().get(0).source() + ":");
            report.items().forEach(item -> answer.line(item.name() + " " + item.version()));
        }
        answer.notes(report.notes());
        report.job().ifPresent(id -> JobTool.mention(answer, id));
        return answer;
    }
}
