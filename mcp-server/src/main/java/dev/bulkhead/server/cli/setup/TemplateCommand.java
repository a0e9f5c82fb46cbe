package dev.bulkhead.server.cli.setup;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.bulkhead.policy.templates.TemplateLoader;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.policy.values.ByteSize;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.sandbox.SandboxLifecycle;
import dev.bulkhead.runtime.sandbox.Sandboxes;
import dev.bulkhead.runtime.templates.Template;
import dev.bulkhead.runtime.templates.TemplateArchive;
import dev.bulkhead.runtime.templates.TemplateCatalog;
import dev.bulkhead.runtime.templates.TemplatePackages;
import dev.bulkhead.runtime.tenant.PolicyRuntime;
import dev.bulkhead.server.cli.common.CommonFlags;
import dev.bulkhead.server.cli.common.JsonFlag;
import dev.bulkhead.server.cli.common.ServerFactory;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
        name = "template",
        description = "Builds and manages the root images that VMs start from.",
        footerHeading = "%nActions:%n",
        footer = {
            "  build [TEMPLATE...] [--refresh]   by default, the policy's templates",
            "  list",
            "  show [TEMPLATE] [--sbom FILE]     by default, execute's template",
            "  prune [--all]",
            "  export TEMPLATE FILE",
            "  import FILE [--name NAME]",
            "",
            "TEMPLATE is a name or a file. For show and export it may be an id."
        })
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
public final class TemplateCommand implements Callable<Integer> {
    private static final Map<String, String> ACTION_OF_OPTION =
            Map.of("--refresh", "build", "--sbom", "show", "--all", "prune", "--name", "import");

    @Spec
    private CommandSpec spec;

    @Mixin
    private CommonFlags flags;

    @Mixin
    private JsonFlag json;

    @Option(names = "--refresh", description = "Builds anew, with today's packages and security updates.")
    private boolean refresh;

    @Option(names = "--sbom", paramLabel = "FILE", description = "Writes a CycloneDX SBOM; - is standard output.")
    private @Nullable String sbom;

    @Option(names = "--all", description = "Also removes current and imported templates that nothing uses.")
    private boolean all;

    @Option(names = "--name", paramLabel = "NAME", description = "The name by which policies reach the template.")
    private @Nullable String name;

    @Parameters(index = "0", paramLabel = "ACTION")
    private String action;

    @Parameters(index = "1..*", paramLabel = "ARGUMENT")
    private List<String> operands = new ArrayList<>();

    private PolicyRuntime runtime;
    private TemplateCatalog catalog;
    private SandboxLifecycle sandboxLifecycle;

    @Override
    public Integer call() throws IOException, InterruptedException {
        ACTION_OF_OPTION.forEach((option, owner) -> {
            if (spec.commandLine().getParseResult().hasMatchedOption(option) && !owner.equals(action)) {
                throw new ParameterException(spec.commandLine(), option + " goes only with template " + owner + ".");
            }
        });
        try (Sandboxes sandboxes = ServerFactory.sandboxes(flags.policy(), flags.stateDir())) {
            runtime = sandboxes.runtime();
            sandboxLifecycle = sandboxes.lifecycle();
            catalog = new TemplateCatalog(runtime.templates().store());
            switch (action) {
                case "build" -> build();
                case "list" -> list();
                case "show" -> show();
                case "prune" -> prune();
                case "export" -> export();
                case "import" -> importArchive();
                default ->
                    throw new ParameterException(
                            spec.commandLine(),
                            "'" + action + "' is not an action. Give build, list, show, prune, export or import.");
            }
        }
        return 0;
    }

    private void build() throws IOException, InterruptedException {
        List<String> references = operands.isEmpty()
                ? runtime.policy().tools().values().stream()
                        .filter(ToolPolicy::enabled)
                        .flatMap(ToolPolicy::everyTemplate)
                        .distinct()
                        .toList()
                : operands.stream().map(TemplateCommand::reference).distinct().toList();
        List<Template> built = new ArrayList<>();
        if (refresh) {
            built.addAll(runtime.templates().store().refresh(references, runtime.layerBuilder(), this::tell));
        } else {
            for (String reference : references) {
                built.add(runtime.templates().store().findOrBuild(reference, runtime.layerBuilder(), this::tell));
            }
        }
        print(
                built.stream().map(TemplateCommand::headline).collect(Collectors.joining("\n")),
                Map.of("templates", built.stream().map(TemplateCommand::fields).toList()));
    }

    private void list() throws IOException {
        expect(0, 0, "");
        Map<String, Integer> users = sandboxLifecycle.templateUsers();
        List<String> lines = new ArrayList<>();
        List<Map<String, Object>> templates = new ArrayList<>();
        for (TemplateCatalog.Entry entry : catalog.list()) {
            int usedBy = users.getOrDefault(entry.template().id(), 0);
            lines.add(headline(entry.template()) + ", " + ByteSize.ofBytes(entry.bytes() >> 20 << 20) + ", "
                    + (entry.current().isEmpty() ? "superseded" : "current for " + String.join(", ", entry.current()))
                    + (usedBy == 0 ? "" : ", sandboxes and snapshots: " + usedBy));
            Map<String, Object> fields = fields(entry.template());
            fields.put("bytes", entry.bytes());
            fields.put("current_for", entry.current());
            fields.put("used_by", usedBy);
            templates.add(fields);
        }
        print(lines.isEmpty() ? "No template is built." : String.join("\n", lines), Map.of("templates", templates));
    }

    private void show() throws IOException, InterruptedException {
        expect(0, 1, " [TEMPLATE]");
        Template template = catalog.require(
                operands.isEmpty() ? runtime.policy().tool(ToolName.EXECUTE).template() : reference(operands.get(0)));
        TemplatePackages contents =
                TemplatePackages.of(template, () -> runtime.layerBuilder().survey(template, this::tell));
        if (sbom != null) {
            String document =
                    new ObjectMapper().writerWithDefaultPrettyPrinter().writeValueAsString(contents.cycloneDx());
            if (sbom.equals("-")) {
                spec.commandLine().getOut().println(document);
                return;
            }
            try {
                Files.writeString(Path.of(sbom), document + "\n");
            } catch (IOException e) {
                throw new Fault(Fault.Code.INVALID_ARGUMENT, "--sbom: cannot write " + sbom + " (" + e + ").", e);
            }
        }
        List<String> lines = new ArrayList<>(List.of(headline(template)));
        template.additions().image().ifPresent(image -> lines.add("image " + image));
        template.additions().environment().forEach((key, value) -> lines.add("variable " + key + "=" + value));
        contents.items().forEach(item -> lines.add(item.type() + " " + item.name() + " " + item.version()));
        Map<String, Object> fields = fields(template);
        fields.put("environment", template.additions().environment());
        fields.put("interpreters", template.additions().programs());
        fields.put("packages", contents.items());
        print(String.join("\n", lines), fields);
    }

    private void prune() throws IOException, InterruptedException {
        expect(0, 0, " [--all]");
        TemplateCatalog.Pruned pruned =
                catalog.prune(() -> sandboxLifecycle.templateUsers().keySet(), all, this::tell);
        List<String> lines = new ArrayList<>();
        pruned.templates().forEach(id -> lines.add("Removed " + id));
        lines.add("Templates removed: " + pruned.templates().size() + ". Boot states removed: " + pruned.bootStates()
                + ".");
        print(String.join("\n", lines), Map.of("removed", pruned.templates(), "boot_states", pruned.bootStates()));
    }

    private void export() throws IOException, InterruptedException {
        expect(2, 2, " TEMPLATE FILE");
        Template template = catalog.require(reference(operands.get(0)));
        Path file = Path.of(operands.get(1));
        TemplateArchive.export(template, file, this::tell);
        Map<String, Object> fields = fields(template);
        fields.put("file", file.toAbsolutePath().toString());
        fields.put("bytes", Files.size(file));
        print("Wrote " + template.name() + " " + template.id() + " to " + file, fields);
    }

    private void importArchive() throws IOException, InterruptedException {
        expect(1, 1, " FILE [--name NAME]");
        TemplateArchive.Imported imported = TemplateArchive.importInto(
                runtime.templates().store(), Path.of(operands.get(0)), Optional.ofNullable(name), this::tell);
        Map<String, Object> fields = fields(imported.template());
        fields.put("name", imported.name());
        print(
                "Imported " + imported.template().id() + ". A policy uses it with `template: " + imported.name() + "`.",
                fields);
    }

    private static String headline(Template template) {
        return template.name() + " " + template.id() + ", "
                + Duration.between(template.built(), Instant.now()).toDays() + " days old";
    }

    private static Map<String, Object> fields(Template template) {
        Map<String, Object> fields = new LinkedHashMap<>();
        fields.put("name", template.name());
        fields.put("id", template.id());
        fields.put("built", template.built().toString());
        fields.put("base", template.additions().system());
        template.additions().image().ifPresent(image -> fields.put("image", image));
        return fields;
    }

    private static String reference(String text) {
        try {
            return TemplateLoader.reference(text, Path.of(""));
        } catch (IllegalArgumentException e) {
            throw new Fault(Fault.Code.INVALID_ARGUMENT, e.getMessage() + ".", e);
        }
    }

    private void expect(int least, int most, String form) {
        if (operands.size() < least || operands.size() > most) {
            throw new ParameterException(spec.commandLine(), "The form is: template " + action + form);
        }
    }

    private void tell(String step) {
        spec.commandLine().getErr().println(step);
    }

    private void print(String text, Object fields) throws IOException {
        json.print(spec.commandLine().getOut(), text, fields);
    }
}
