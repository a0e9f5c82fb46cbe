package dev.bulkhead.server.tools;

import dev.bulkhead.policy.values.PolicyException;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.templates.TemplateStore;
import java.io.IOException;
import java.util.Optional;
import java.util.Set;

/** The languages that a description may promise. A template from an image can lack Python or Node. */
final class Languages {
    private Languages() {}

    static String of(TemplateStore templates, String reference) {
        return programs(templates, reference)
                .map(found -> found.contains("python3")
                        ? found.contains("node")
                                ? "bash, Python or JavaScript (Node)"
                                : "bash or Python (no JavaScript)"
                        : found.contains("node")
                                ? "bash or JavaScript (Node; no Python)"
                                : "bash (no Python or JavaScript)")
                .orElse("bash, and Python or JavaScript (Node) if the operator's image has them,");
    }

    private static Optional<Set<String>> programs(TemplateStore templates, String reference) {
        try {
            return templates.interpreters(reference);
        } catch (IOException | Fault | PolicyException toldAtTheFirstCall) {
            return Optional.empty();
        }
    }
}
