package dev.bulkhead.runtime.registry;

import dev.bulkhead.policy.packages.PackageManager;
import dev.bulkhead.policy.packages.PackageRules;
import dev.bulkhead.runtime.templates.Template;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;

/** The variables by which package managers in a guest use the cache. */
final class ClientVariables {
    private static final String CACHE = "http://" + Template.CACHE_HOST;

    private ClientVariables() {}

    /** With {@code names}, clients keep their own and their project's registries wherever the cache answers for those. */
    static Map<String, String> of(Template template, PackageRules npm, Optional<RealNames> names) {
        Map<String, String> variables = new LinkedHashMap<>();
        if (needsOwnName(PackageManager.PIP, names)) {
            variables.put("PIP_INDEX_URL", CACHE + "/pip/simple/");
            variables.put("UV_DEFAULT_INDEX", CACHE + "/pip/simple/");
        } else {
            // It wins over an image's pip.conf, and scripts build their URLs from it.
            variables.put(
                    "PIP_INDEX_URL", Registry.baseOf(template.defaultPip()).toString());
        }
        variables.put("PIP_TRUSTED_HOST", Template.CACHE_HOST);
        if (needsOwnName(PackageManager.NPM, names)) {
            variables.put("npm_config_registry", CACHE + "/npm/");
            // A project's lock file must not come to name a host that only a guest knows.
            variables.put("npm_config_omit_lockfile_registry_resolved", "true");
        }
        variables.put("npm_config_audit", "false");
        // The first byte of a file comes only when the host has fetched and checked all of it.
        variables.put("PIP_DEFAULT_TIMEOUT", "3600");
        variables.put("UV_HTTP_TIMEOUT", "3600");
        variables.put("POETRY_REQUESTS_TIMEOUT", "3600");
        variables.put("npm_config_fetch_timeout", "3600000");
        variables.put("YARN_HTTP_TIMEOUT", "3600000");
        if (!npm.scripts()) {
            variables.put("npm_config_ignore_scripts", "true");
            variables.put("YARN_ENABLE_SCRIPTS", "false");
        }
        return variables;
    }

    private static boolean needsOwnName(PackageManager manager, Optional<RealNames> names) {
        return names.isEmpty() || names.get().leftToEgress(manager).isPresent();
    }
}
