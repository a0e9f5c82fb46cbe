package dev.bulkhead.runtime.templates.building;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.guest.GuestCommand;
import dev.bulkhead.runtime.host.Architecture;
import dev.bulkhead.runtime.oci.ImageTree;
import dev.bulkhead.runtime.oci.OciImage;
import dev.bulkhead.runtime.templates.Template;
import java.io.IOException;
import java.net.URI;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Gives an image what a container engine would, and what the agent and the tools count on. */
final class ImageSetup {
    /** build.sh fills this folder from Debian. */
    private static final String BORROWED = "/.bulkhead";

    private static final String CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt";
    private static final String USUAL_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
    /** Where root.sh has npm install, in an image. */
    private static final String NODE_MODULES = "/opt/bulkhead-npm/node_modules";

    private static final int USER = GuestCommand.SANDBOX_USER;

    /** Debian's bash runs on its own libraries, so the image may have musl, an old glibc, or no C library. */
    private static final String BASH =
            "#!/bin/sh\nexec " + BORROWED + "/" + Architecture.host().names.loader() + " --library-path " + BORROWED
                    + " --argv0 bash " + BORROWED + "/bash \"$@\"\n";

    private ImageSetup() {}

    static void apply(OciImage image) {
        try {
            addFolders(image.tree());
            addUser(image.tree());
            addNames(image.tree());
            borrow(image.tree());
        } catch (IOException e) {
            throw new Fault(
                    Fault.Code.INSTALL_FAILED,
                    "The image " + image.name() + " cannot be used: " + e.getMessage() + ".",
                    e);
        }
    }

    private static void addFolders(ImageTree tree) throws IOException {
        for (String covered : List.of("/dev", "/proc", "/sys", "/run", BORROWED)) {
            tree.remove(covered);
        }
        for (String folder : List.of("/dev", "/proc", "/sys", "/run", "/workspace")) {
            tree.putFolder(folder, 0755, GuestCommand.ROOT);
        }
        tree.putFolder("/root", 0700, GuestCommand.ROOT);
        tree.putFolder("/tmp", 01777, GuestCommand.ROOT);
        tree.putFolder("/var/tmp", 01777, GuestCommand.ROOT);
        // The agent lays packages over these two.
        tree.ensureFolder("/usr");
        tree.ensureFolder("/opt");
        tree.ensureFolder(NODE_MODULES);
        // Node looks in every ancestor's node_modules, for `import` as well as `require`.
        if (!tree.has("/node_modules")) {
            tree.putLink("/node_modules", NODE_MODULES);
        }
    }

    /** An image that has a user with the sandbox's number keeps its own name for it. */
    private static void addUser(ImageTree tree) throws IOException {
        tree.putFolder("/home/sandbox", 0755, USER);
        addAccount(tree, "/etc/passwd", 0, "root:x:0:0::/root:/bin/bash");
        addAccount(tree, "/etc/passwd", USER, "sandbox:x:" + USER + ":" + USER + "::/home/sandbox:/bin/bash");
        addAccount(tree, "/etc/group", 0, "root:x:0:");
        addAccount(tree, "/etc/group", USER, "sandbox:x:" + USER + ":");
    }

    private static void addAccount(ImageTree tree, String file, int number, String line) throws IOException {
        String accounts = tree.text(file);
        if (accounts.lines().noneMatch(account -> account.matches("[^:]*:[^:]*:" + number + ":.*"))) {
            tree.putFile(file, (accounts.strip() + "\n" + line).strip() + "\n", 0644);
        }
    }

    private static void addNames(ImageTree tree) throws IOException {
        tree.putFile("/etc/hostname", "sandbox\n", 0644);
        tree.putFile("/etc/hosts", "127.0.0.1 localhost sandbox\n::1 localhost\n", 0644);
        tree.putFile("/etc/resolv.conf", "nameserver 127.0.0.53\noptions timeout:5 attempts:1\n", 0644);
    }

    private static void borrow(ImageTree tree) throws IOException {
        if (!tree.hasFile("/bin/bash")) {
            if (!tree.hasFile("/bin/sh")) {
                throw new IOException("it has neither /bin/bash nor /bin/sh, and the tools need a shell");
            }
            tree.ensureFolder(BORROWED);
            tree.putFile("/bin/bash", BASH, 0755);
        }
        if (!tree.hasFile(CERTIFICATES)) {
            tree.ensureFolder(BORROWED);
            tree.putLink(CERTIFICATES, BORROWED + "/ca-certificates.crt");
        }
    }

    /** The policy chooses the user, so the image's idea of one is dropped. */
    static Map<String, String> environment(OciImage image) {
        Map<String, String> variables = new LinkedHashMap<>(image.environment());
        variables.keySet().removeAll(List.of("HOME", "USER", "HOSTNAME"));
        variables.put("PATH", variables.getOrDefault("PATH", USUAL_PATH) + ":" + NODE_MODULES + "/.bin");
        return variables;
    }

    /** The suites of the image's own release, at the archives that {@code base} came from. None unless it is Debian. */
    static Map<String, URI> aptSuites(OciImage image, Template base) throws IOException {
        String system = image.tree().text("/etc/os-release");
        Matcher release =
                Pattern.compile("(?m)^VERSION_CODENAME=\"?([a-z]{3,20})\"?$").matcher(system);
        Map<String, URI> suites = new LinkedHashMap<>();
        if (system.lines().anyMatch(line -> line.matches("ID=\"?debian\"?")) && release.find()) {
            base.aptSuites()
                    .forEach((suite, archive) -> suites.put(suite.replaceFirst("^[a-z]+", release.group(1)), archive));
        }
        return suites;
    }
}
