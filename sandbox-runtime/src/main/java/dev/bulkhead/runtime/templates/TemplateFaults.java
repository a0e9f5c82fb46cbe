package dev.bulkhead.runtime.templates;

import dev.bulkhead.policy.templates.TemplateLoader;
import dev.bulkhead.policy.values.PolicyException;
import dev.bulkhead.runtime.fault.Fault;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.regex.Pattern;

/** Why a template is not to be had, in words for a model: with no folder of the host. The log gets the whole. */
final class TemplateFaults {
    private static final System.Logger LOG = System.getLogger(TemplateFaults.class.getName());

    private TemplateFaults() {}

    /** {@code folders} are Bulkhead's own. */
    static Fault of(Exception cause, String reference, List<Path> folders) {
        Fault fault = cause instanceof Fault known
                ? known
                : cause instanceof IOException storage
                        ? Fault.storage(storage)
                        : new Fault(Fault.Code.INSTALL_FAILED, "A template cannot be used. " + cause.getMessage());
        List<Path> hidden = new ArrayList<>(folders);
        hidden.add(Path.of(System.getProperty("user.home")));
        files(reference).forEach(file -> hidden.add(file.resolveSibling("")));
        hidden.removeIf(folder -> !folder.isAbsolute() || folder.getNameCount() == 0);
        hidden.sort(Comparator.comparingInt(Path::getNameCount).reversed());
        String text = fault.getMessage();
        for (Path folder : hidden) {
            text = text.replaceAll("(?<![\\w./-])" + Pattern.quote(folder.toString()) + "(?![\\w-])", "...");
        }
        if (!text.equals(fault.getMessage())) {
            LOG.log(Level.WARNING, fault.getMessage());
        }
        return new Fault(fault.code(), text, cause);
    }

    private static List<Path> files(String reference) {
        try {
            return TemplateLoader.namedFiles(reference);
        } catch (PolicyException e) {
            return List.of(Path.of(reference), Path.of(e.file()));
        }
    }
}
