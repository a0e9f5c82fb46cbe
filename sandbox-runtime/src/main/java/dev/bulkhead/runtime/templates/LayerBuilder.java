package dev.bulkhead.runtime.templates;

import dev.bulkhead.policy.templates.TemplateFile;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/** Carries out a template file in a VM. */
public interface LayerBuilder {
    /**
     * One layer, and what the template is like with it.
     *
     * @param image present if the layer is a whole root from an OCI image, which replaces all of the parent's
     * @param contents lines of type, name and version
     */
    record Product(
            Path layer,
            Optional<String> image,
            Map<String, String> environment,
            Map<String, String> programs,
            Map<String, URI> aptSuites,
            String contents) {}

    Product make(TemplateFile file, Template parent, Path scratch, Consumer<String> progress)
            throws IOException, InterruptedException;
}
