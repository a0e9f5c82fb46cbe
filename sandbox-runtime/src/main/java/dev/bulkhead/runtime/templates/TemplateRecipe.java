package dev.bulkhead.runtime.templates;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.policy.templates.TemplateFile;
import dev.bulkhead.policy.templates.TemplateLoader;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Hashes;
import dev.bulkhead.runtime.host.Resources;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** How the template behind a name or a file is built today. */
sealed interface TemplateRecipe {
    String BASE = "base";
    List<String> SHIPPED = List.of(BASE, "data-science", "c", "go", "java", "rust");

    String name();

    /** The reference of the template that must be built first. */
    Optional<String> parent();

    /** Whether the template has its parent's files, and not only its kernel. */
    boolean inherits();

    /** All that shapes the template besides its parent. */
    List<String> inputs() throws IOException;

    static TemplateRecipe of(String reference) {
        if (reference.equals(BASE)) {
            return new Base();
        }
        if (SHIPPED.contains(reference)) {
            return new Layer(TemplateLoader.parse(shipped(reference).getBytes(UTF_8), reference));
        }
        if (TemplateLoader.isName(reference)) {
            throw new Fault(
                    Fault.Code.NOT_FOUND,
                    "There is no template named " + reference + ". Use " + String.join(", ", SHIPPED)
                            + ", give a file's path, or add it with `bulkhead template import`.");
        }
        // This refuses a circle of files before anything follows it.
        TemplateLoader.namedFiles(reference);
        return new Layer(TemplateLoader.load(Path.of(reference)));
    }

    private static String shipped(String name) {
        return Resources.text(TemplateRecipe.class, "shipped/" + name + ".yaml");
    }

    /** The kernel and the Debian root that every template carries. */
    record Base() implements TemplateRecipe {
        BaseDefinition definition() {
            return BaseDefinition.parse(shipped(BASE));
        }

        @Override
        public String name() {
            return BASE;
        }

        @Override
        public Optional<String> parent() {
            return Optional.empty();
        }

        @Override
        public boolean inherits() {
            return false;
        }

        @Override
        public List<String> inputs() {
            return List.of(shipped(BASE), Bootstrap.recipe());
        }
    }

    /** A template file, which adds one layer. */
    record Layer(TemplateFile file) implements TemplateRecipe {
        @Override
        public String name() {
            String name = Path.of(file.reference())
                    .getFileName()
                    .toString()
                    .replaceAll("\\.ya?ml$", "")
                    .replaceAll("[^A-Za-z0-9]+", "-");
            return name.substring(0, Math.min(name.length(), 63));
        }

        @Override
        public Optional<String> parent() {
            return Optional.of(file.base() instanceof TemplateFile.Parent parent ? parent.reference() : BASE);
        }

        @Override
        public boolean inherits() {
            return file.base() instanceof TemplateFile.Parent;
        }

        @Override
        public List<String> inputs() throws IOException {
            List<String> inputs = new ArrayList<>(List.of(file.reference(), Hashes.name(file.setup())));
            inputs.add(Resources.text(TemplateRecipe.class, "build.sh"));
            inputs.add(Resources.text(TemplateRecipe.class, "root.sh"));
            file.packages().values().forEach(packages -> inputs.add(Hashes.name(packages)));
            file.environment().forEach((name, value) -> inputs.add(name + '=' + value));
            inputs.addAll(HostFiles.of(file).fingerprints());
            if (file.base() instanceof TemplateFile.Archive archive) {
                inputs.add(HostFiles.fingerprint(archive.file()));
            } else if (file.base() instanceof TemplateFile.Image image) {
                inputs.add(image.image().toString());
            }
            return inputs;
        }
    }
}
