package dev.bulkhead.policy;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.policy.egress.EgressPolicy;
import dev.bulkhead.policy.loader.PolicyLoader;
import dev.bulkhead.policy.values.ToolName;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Loads policies from text, through a real file. */
public final class Policies {
    private Policies() {}

    public static Policy load(String yaml) {
        return load(yaml.getBytes(UTF_8));
    }

    public static Policy load(byte[] bytes) {
        try {
            Path folder = Files.createTempDirectory("policy");
            Path file = Files.write(folder.resolve("policy.yaml"), bytes);
            try {
                return PolicyLoader.load(file);
            } finally {
                Files.delete(file);
                Files.delete(folder);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public static EgressPolicy egress(String yaml) {
        return load("tools: {execute: {egress: " + yaml + "}}")
                .tool(ToolName.EXECUTE)
                .egress();
    }
}
