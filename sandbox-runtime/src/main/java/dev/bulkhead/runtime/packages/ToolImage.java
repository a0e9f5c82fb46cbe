package dev.bulkhead.runtime.packages;

import dev.bulkhead.runtime.session.ToolSession;
import dev.bulkhead.runtime.templates.Template;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/** What a custom tool's or a hosted server's VM is made of: its template, and the operator's packages over that. */
public record ToolImage(Template template, List<Path> layers) {
    /** Closes the session if the layers cannot be loaded. */
    public ToolSession loadInto(ToolSession session) {
        try {
            session.useLayers(layers, true);
            return session;
        } catch (IOException e) {
            throw session.lost(e);
        }
    }
}
