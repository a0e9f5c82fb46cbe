package dev.bulkhead.server.importing;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * A policy that hosts a client's servers, and grants them no network and no files.
 *
 * @param imported the servers' names in the policy
 * @param variables what must be set where Bulkhead starts
 */
public record PolicyImport(String policy, List<String> imported, List<Skipped> skipped, List<String> variables) {
    private static final int MOST_SERVERS = 50;
    private static final int LONGEST_STEM = 28;
    /** A server's tools are named NAME_TOOL, so these could be mistaken for the built-in ones. */
    private static final Set<String> TAKEN = Set.of("execute", "job", "sandbox", "read", "write", "edit", "install");

    public record Skipped(String name, String reason) {}

    public static PolicyImport from(Path file) {
        ImportedSecrets secrets = new ImportedSecrets();
        Set<String> taken = new HashSet<>(TAKEN);
        List<String> imported = new ArrayList<>();
        List<Skipped> skipped = new ArrayList<>();
        StringBuilder servers = new StringBuilder();
        for (SettingsFile.Server server : SettingsFile.read(file.toAbsolutePath())) {
            String name = name(server.name(), taken);
            try {
                if (imported.size() == MOST_SERVERS) {
                    throw new UnsupportedServer("a policy has at most " + MOST_SERVERS + " servers");
                }
                servers.append(new ServerEntry(name, server, secrets).yaml());
                taken.add(name);
                imported.add(name);
            } catch (UnsupportedServer e) {
                skipped.add(new Skipped(InlineYaml.shown(server.name()), String.valueOf(e.getMessage())));
            }
        }
        StringBuilder policy = new StringBuilder("version: 1\n").append(secrets.yaml());
        if (!imported.isEmpty()) {
            policy.append("\nservers:\n").append(servers);
        }
        policy.append(skipped.isEmpty() ? "" : "\n");
        skipped.forEach(each -> policy.append("# Skipped " + each.name() + ": " + each.reason() + ".\n"));
        return new PolicyImport(policy.toString(), List.copyOf(imported), List.copyOf(skipped), secrets.variables());
    }

    /** With no underscore, no server's tools can be mistaken for another's. */
    private static String name(String inClient, Set<String> taken) {
        String plain = inClient.replaceFirst(".*/(?=.)", "")
                .replaceAll("[^A-Za-z0-9]+", "-")
                .replaceAll("^-|-$", "");
        String stem = plain.matches("[A-Za-z].*") ? plain : plain.isEmpty() ? "server" : "server-" + plain;
        stem = stem.substring(0, Math.min(stem.length(), LONGEST_STEM));
        String name = stem;
        for (int count = 2; taken.contains(name); count++) {
            name = stem + "-" + count;
        }
        return name;
    }
}
