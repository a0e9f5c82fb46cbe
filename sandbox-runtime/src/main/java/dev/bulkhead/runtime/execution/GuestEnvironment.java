package dev.bulkhead.runtime.execution;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.policy.tools.GuestUser;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.runtime.egress.GuestSetup;
import dev.bulkhead.runtime.guest.AgentFailure;
import dev.bulkhead.runtime.guest.GuestCommand;
import dev.bulkhead.runtime.guest.GuestFiles;
import dev.bulkhead.runtime.registry.CacheSession;
import dev.bulkhead.runtime.session.SandboxOptions;
import dev.bulkhead.runtime.session.ToolSession;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** The variables, secret files and trusted certificates that code finds in one VM. Nothing comes from the server's own. */
final class GuestEnvironment {
    private static final GuestPath SYSTEM_BUNDLE = GuestPath.parse("/etc/ssl/certs/ca-certificates.crt");
    private static final GuestPath BUNDLE = GuestPath.parse("/run/bulkhead/ca-bundle.pem");
    private static final GuestPath EXTRA_CERTIFICATES = GuestPath.parse("/run/bulkhead/ca-extra.pem");
    private static final GuestPath APT_SETTINGS = GuestPath.parse("/run/bulkhead/apt.conf");
    private static final int MAX_BUNDLE = 4 << 20;

    /** Where the home is a shared folder, packages and caches stay out of it. */
    private static final Map<String, String> ON_OWN_DISK =
            Map.of("PYTHONUSERBASE", "/.local", "XDG_CACHE_HOME", "/.cache", "npm_config_cache", "/.npm");

    private final ToolSession session;
    private final Map<GuestPath, byte[]> written = new HashMap<>();
    private String trusted = "";
    private boolean sudoAllowed;
    private boolean userNamed;

    GuestEnvironment(ToolSession session) {
        this.session = session;
    }

    static int user(ToolPolicy tool) {
        return tool.user() == GuestUser.ROOT ? GuestCommand.ROOT : GuestCommand.SANDBOX_USER;
    }

    /** What a new shell or interpreter starts with. The code may change these. */
    Map<String, String> defaults() {
        return defaults(user(session.tool()));
    }

    Map<String, String> defaults(CodeRequest code) {
        Map<String, String> variables = defaults();
        code.streamed().ifPresent(streamed -> variables.putAll(streamed.variables()));
        return variables;
    }

    Map<String, String> defaults(int user) {
        boolean root = user == GuestCommand.ROOT;
        String home = root ? "/root" : "/home/sandbox";
        Map<String, String> variables = new LinkedHashMap<>();
        variables.put(
                "PATH",
                home
                        + "/.local/bin:/usr/local/sbin:/usr/local/bin:/usr/local/lib/node_modules/.bin:/usr/sbin:/usr/bin:/usr/games");
        variables.put("HOME", home);
        variables.put("USER", root ? "root" : "sandbox");
        if (!root && session.options().userHome()) {
            variables.put("HOME", SandboxOptions.HOME.toString());
            variables.put("USER", SandboxOptions.USER);
            variables.put("PATH", SandboxOptions.HOME + "/.local/bin:" + variables.get("PATH"));
            ON_OWN_DISK.forEach((name, folder) -> variables.put(name, home + folder));
        }
        // Without this, each new bash looks the user up.
        variables.put("SHELL", "/bin/bash");
        variables.put("LANG", "C.UTF-8");
        variables.put("TMPDIR", "/var/tmp");
        variables.put("PYTHONUNBUFFERED", "1");
        variables.put("MPLBACKEND", "Agg");
        // Python then compiles just the modules that are imported, as it does after uv.
        variables.put("PIP_COMPILE", "0");
        // A refused lookup will be refused again, so these give up at once.
        variables.put("PIP_RETRIES", "0");
        variables.put("PIP_DISABLE_PIP_VERSION_CHECK", "1");
        variables.put("UV_HTTP_RETRIES", "0");
        variables.put("npm_config_fetch_retries", "0");
        variables.put("npm_config_update_notifier", "false");
        session.packageCache().ifPresent(cache -> variables.putAll(cache.clientSettings()));
        Map<String, String> all = new LinkedHashMap<>(session.template().environmentOver(variables));
        all.putAll(session.tool().environment());
        return all;
    }

    /** Brings secret files and certificates up to date, and returns the variables that every call gets afresh. */
    synchronized Map<String, String> granted() throws IOException, InterruptedException {
        GuestSetup setup = session.network().guestSetup();
        GuestFiles files = session.agent().files();
        Map<GuestPath, byte[]> wanted = new HashMap<>(setup.files());
        Map<String, String> variables = new LinkedHashMap<>(setup.environment());
        if (session.packageCache().filter(CacheSession::servesExpiredAptIndexes).isPresent()) {
            wanted.put(APT_SETTINGS, "Acquire::Check-Valid-Until \"false\";\n".getBytes(UTF_8));
            variables.put("APT_CONFIG", APT_SETTINGS.toString());
        }
        for (Map.Entry<GuestPath, byte[]> file : wanted.entrySet()) {
            if (!Arrays.equals(written.get(file.getKey()), file.getValue())) {
                files.writeOwn(file.getKey(), file.getValue(), GuestFiles.Mode.REPLACE);
                written.put(file.getKey(), file.getValue());
            }
        }
        if (setup.caCertificatePem().isPresent()) {
            trust(files, setup.caCertificatePem().get());
            for (String name : List.of(
                    "SSL_CERT_FILE",
                    "REQUESTS_CA_BUNDLE",
                    "CURL_CA_BUNDLE",
                    "GIT_SSL_CAINFO",
                    "PIP_CERT",
                    "AWS_CA_BUNDLE")) {
                variables.put(name, BUNDLE.toString());
            }
            variables.put("NODE_EXTRA_CA_CERTS", EXTRA_CERTIFICATES.toString());
        }
        return variables;
    }

    /** Gives the usual account the name that the sandbox's options ask for. The first entry of a number counts. */
    synchronized void nameUser() throws IOException, InterruptedException {
        if (userNamed || !session.options().userHome()) {
            return;
        }
        String start = SandboxOptions.USER + ":x:" + GuestCommand.SANDBOX_USER + ":";
        prepend("/etc/passwd", start + GuestCommand.SANDBOX_USER + "::" + SandboxOptions.HOME + ":/bin/bash\n");
        prepend("/etc/group", start + "\n");
        userNamed = true;
    }

    private void prepend(String file, String line) throws IOException, InterruptedException {
        ByteArrayOutputStream content = new ByteArrayOutputStream();
        session.agent().files().read(GuestPath.parse(file), 0, MAX_BUNDLE, content);
        String old = content.toString(UTF_8);
        if (old.lines().noneMatch(entry -> entry.startsWith(SandboxOptions.USER + ":"))) {
            session.agent()
                    .files()
                    .writeOwn(GuestPath.parse(file), (line + old).getBytes(UTF_8), GuestFiles.Mode.REPLACE);
        }
    }

    /** Makes sudo work if the policy says so. If it cannot, code runs without, and the next call tries again. */
    synchronized void allowSudo(Consumer<String> notes) throws IOException, InterruptedException {
        if (!session.tool().sudo() || sudoAllowed) {
            return;
        }
        Map<String, String> own = new LinkedHashMap<>(defaults());
        own.putAll(granted());
        if (session.options().userHome()) {
            own.keySet().removeAll(ON_OWN_DISK.keySet());
        }
        try {
            session.agent()
                    .allowSudo(
                            own.getOrDefault("PATH", "")
                                    .replace(own.get("HOME") + "/.local/bin:", "")
                                    .replace("/home/sandbox/.local/bin:", ""),
                            own.keySet());
            sudoAllowed = true;
        } catch (AgentFailure e) {
            sudoAllowed = e.isFromOlderAgent();
            notes.accept(
                    sudoAllowed
                            ? "This sandbox's VM was started by an earlier Bulkhead, which had no sudo. A new sandbox has it."
                            : "sudo could not be set up: " + e.getMessage() + ".");
        }
    }

    /** The bundle has a place of its own, since a package may replace the system's at any time. */
    private void trust(GuestFiles files, String pem) throws IOException, InterruptedException {
        if (!pem.equals(trusted)) {
            ByteArrayOutputStream bundle = new ByteArrayOutputStream();
            bundle.write(pem.getBytes(UTF_8));
            files.read(SYSTEM_BUNDLE, 0, MAX_BUNDLE, bundle);
            files.writeOwn(BUNDLE, bundle.toByteArray(), GuestFiles.Mode.REPLACE);
            files.writeOwn(EXTRA_CERTIFICATES, pem.getBytes(UTF_8), GuestFiles.Mode.REPLACE);
            if (session.packageCache().isPresent()) {
                for (Map.Entry<GuestPath, byte[]> file : session.packageCache()
                        .get()
                        .clientFiles(bundle.toByteArray())
                        .entrySet()) {
                    files.writeOwn(file.getKey(), file.getValue(), GuestFiles.Mode.REPLACE);
                }
            }
            trusted = pem;
        }
    }
}
