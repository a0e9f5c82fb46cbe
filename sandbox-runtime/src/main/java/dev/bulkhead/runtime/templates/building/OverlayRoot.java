package dev.bulkhead.runtime.templates.building;

import dev.bulkhead.runtime.host.Resources;
import dev.bulkhead.runtime.registry.CacheSession;
import dev.bulkhead.runtime.templates.Template;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.stream.Collectors;

/** The host's side of root.sh, by which template builds and installs run the package managers. */
public final class OverlayRoot {
    private static final String PATH =
            "/usr/local/sbin:/usr/local/bin:/usr/local/lib/node_modules/.bin:/usr/sbin:/usr/bin";

    private OverlayRoot() {}

    /** One of the two scripts, with what they share before it. */
    public static String script(Class<?> neighbour, String name) {
        return Resources.text(Template.class, "root.sh") + Resources.text(neighbour, name);
    }

    /** The argument of {@code configure}: a sources.list for the suites, at the cache. */
    public static String aptSources(Collection<String> suites) {
        return suites.stream()
                .map(suite -> "deb http://" + Template.CACHE_HOST + "/apt/" + suite + " " + suite + " main\n")
                .collect(Collectors.joining());
    }

    /**
     * The input of {@code configure}: what commands in the new root see. The cache's settings win over the template's
     * own, since no other registry can be reached.
     */
    public static String variables(CacheSession cache, Map<String, String> ofTemplate, boolean image, String home) {
        Map<String, String> variables = new LinkedHashMap<>(
                Template.overlay(Map.of("PATH", PATH, "HOME", home, "LANG", "C.UTF-8"), ofTemplate));
        variables.putAll(cache.clientSettings());
        variables.put("DEBIAN_FRONTEND", "noninteractive");
        variables.put("PIP_CACHE_DIR", "/tmp/pip");
        variables.put("PIP_DISABLE_PIP_VERSION_CHECK", "1");
        variables.put("UV_CACHE_DIR", "/tmp/uv");
        variables.put("UV_HTTP_RETRIES", "0");
        variables.put("npm_config_cache", "/tmp/npm");
        // A slow guest's npm can time a pooled connection out just as it uses it again, whatever fetch_timeout says.
        variables.put("npm_config_fetch_retries", "2");
        variables.put("npm_config_fetch_retry_mintimeout", "100");
        variables.put("npm_config_fetch_retry_maxtimeout", "100");
        variables.put("npm_config_update_notifier", "false");
        if (cache.servesExpiredAptIndexes()) {
            variables.put("APT_CONFIG", image ? "/run/apt/apt-expired.conf" : "/run/apt/expired.conf");
        } else if (image) {
            variables.put("APT_CONFIG", "/run/apt/apt.conf");
        }
        return variables.entrySet().stream()
                .map(variable -> variable.getKey() + '=' + variable.getValue() + '\0')
                .collect(Collectors.joining());
    }
}
