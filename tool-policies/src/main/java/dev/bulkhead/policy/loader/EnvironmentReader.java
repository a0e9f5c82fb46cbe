package dev.bulkhead.policy.loader;

import dev.bulkhead.policy.egress.Secret;
import dev.bulkhead.policy.yaml.YamlNode;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;

/** Reads {@code tools.execute.env}. */
public final class EnvironmentReader {
    /** Each call gets these afresh wherever the host stands between the guest and a TLS server. */
    public static final Set<String> CERTIFICATE_VARIABLES = Set.of(
            "SSL_CERT_FILE",
            "REQUESTS_CA_BUNDLE",
            "CURL_CA_BUNDLE",
            "GIT_SSL_CAINFO",
            "PIP_CERT",
            "AWS_CA_BUNDLE",
            "NODE_EXTRA_CA_CERTS");

    /** bash sets or obeys these as it starts, so the code would not find the value, or calls would break. */
    private static final Pattern OF_BASH =
            Pattern.compile("_|BASH|BASH_.*|BASHOPTS|BASHPID|DIRSTACK|EPOCH(SECONDS|REALTIME)"
                    + "|E?UID|FUNCNAME|GROUPS|HISTCMD|IFS|LINENO|OPT(ERR|IND)|PIPESTATUS|POSIXLY_CORRECT|PPID|PS[124]|(OLD)?PWD"
                    + "|S?RANDOM|SECONDS|SHELLOPTS|SHLVL");

    private static final Pattern OF_BULKHEAD = Pattern.compile("__bh_.*|__bulkhead.*");

    private EnvironmentReader() {}

    static Map<String, String> read(YamlNode env, List<Secret> granted) {
        if (env.isList() || env.isScalar()) {
            throw env.error("must be a map of names and values, as in {TZ: Europe/Paris, CI: \"true\"}");
        }
        Map<String, String> variables = new LinkedHashMap<>();
        env.entries().forEach((name, value) -> {
            checkName(name, value, granted);
            variables.put(name, value(name, value));
        });
        ProgramReader.checkSize(env, variables.values(), variables.size(), ProgramReader.MOST);
        return Collections.unmodifiableMap(variables);
    }

    private static void checkName(String name, YamlNode place, List<Secret> granted) {
        if (!name.matches(SecretsReader.VARIABLE)) {
            throw place.error("a variable's name is 1 to 128 letters, digits and _, with no digit first"
                    + (name.contains("=") ? ". Write NAME: value" : ""));
        }
        if (granted.stream().anyMatch(secret -> secret.name().equals(name))) {
            throw place.error("execute gets the secret " + name + " in this variable. Remove one of the two");
        }
        if (CERTIFICATE_VARIABLES.contains(name)) {
            throw place.error("Bulkhead sets this variable, so that programs trust its certificates."
                    + " To trust one more authority, name its file in network.extra-ca");
        }
        if (OF_BASH.matcher(name).matches() || OF_BULKHEAD.matcher(name).matches()) {
            throw place.error("the shell that runs each call keeps this name for itself. Choose another");
        }
    }

    private static String value(String name, YamlNode value) {
        if (value.isMap()) {
            throw value.error("must be plain text. Quote a value that starts with {, and list a secret under"
                    + " tools.execute.secrets");
        }
        String text = ProgramReader.withoutNul(value);
        if (Pattern.compile("\\$\\{?(env:)?" + name + "\\b").matcher(text).find()) {
            throw value.error("a value is not expanded, so $" + name + " would stay as it is. Write the whole value,"
                    + " or define a secret with from-env to pass on a variable of the host's");
        }
        return text;
    }
}
