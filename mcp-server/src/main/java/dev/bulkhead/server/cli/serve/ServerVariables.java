package dev.bulkhead.server.cli.serve;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.egress.Secret;
import dev.bulkhead.policy.templates.TemplateFile;
import dev.bulkhead.policy.templates.TemplateLoader;
import dev.bulkhead.policy.tools.ToolPolicy;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * The environment variables that a stdio server reads, and that a client may not pass on unless its settings name them.
 *
 * @param secrets those that hold a credential, whose values are never printed
 * @param settings the others, of which some may be unset
 * @param values of the settings that are set here and are safe to print
 */
public record ServerVariables(List<String> secrets, List<String> settings, Map<String, String> values) {
    /** Without the first two, a client's server would have another state and cache than the user's own commands. */
    private static final List<String> SETTINGS = List.of(
            "XDG_STATE_HOME",
            "XDG_CACHE_HOME",
            "XDG_CONFIG_HOME",
            "XDG_DATA_HOME",
            "XDG_RUNTIME_DIR",
            "DBUS_SESSION_BUS_ADDRESS",
            "BULKHEAD_JDK",
            "JAVA_HOME",
            "SSL_CERT_FILE",
            "PIP_INDEX_URL");

    public static ServerVariables of(Policy policy, Map<String, String> environment) {
        Set<String> secrets = new LinkedHashSet<>();
        for (Secret secret : policy.secrets()) {
            if (secret.source() instanceof Secret.FromEnv source) {
                secrets.add(source.variable());
            }
        }
        policy.tools().values().stream()
                .flatMap(ToolPolicy::everyTemplate)
                .distinct()
                .forEach(template -> loginVariable(template).ifPresent(secrets::add));
        Map<String, String> values = new LinkedHashMap<>();
        for (String name : SETTINGS) {
            String value = environment.getOrDefault(name, "");
            if (value.matches(".*://.*[@?].*")) {
                secrets.add(name);
            } else if (!value.isEmpty() && !secrets.contains(name)) {
                values.put(name, value);
            }
        }
        return new ServerVariables(
                List.copyOf(secrets),
                SETTINGS.stream().filter(name -> !secrets.contains(name)).toList(),
                values);
    }

    /** The {@code login-from-env} of the image that a template file starts from. */
    private static Optional<String> loginVariable(String template) {
        String reference = template;
        for (int depth = 0; depth < TemplateLoader.LONGEST_CHAIN && !TemplateLoader.isName(reference); depth++) {
            TemplateFile.Base base = TemplateLoader.load(Path.of(reference)).base();
            if (!(base instanceof TemplateFile.Parent parent)) {
                return base instanceof TemplateFile.Image image ? image.loginVariable() : Optional.empty();
            }
            reference = parent.reference();
        }
        return Optional.empty();
    }
}
