package dev.bulkhead.runtime.sandbox;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.bulkhead.policy.Lifecycle;
import dev.bulkhead.runtime.host.StoredJson;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;

/** What a sandbox's or a snapshot's folder says of itself. Whoever holds the folder's lock may change it. */
final class Manifest {
    static final String FILE = "sandbox.json";

    private static final int FORMAT = 1;

    /** New in each copy, so that a saved VM can tell whether it is resumed where it was saved. */
    String id = UUID.randomUUID().toString();

    Owner owner;
    Instant created = Instant.now();
    Instant lastUsed = created;

    /** Stored, since a server with another policy may be the one that comes upon it. */
    Instant expires = Instant.MAX;

    /** The id of each template that it has used, by name. */
    final Map<String, String> templates = new TreeMap<>();

    /** The hashes of its package layers, oldest first. */
    final List<String> layers = new ArrayList<>();

    /** Whether an execute VM runs. Found set with no saved VM beside it, that VM was lost. */
    boolean live;

    /** What it takes in the state folder, as last measured. */
    long bytes;

    long bytesInMounts;
    long filesInMounts;

    /** What its next result is to say. */
    final List<String> notes = new ArrayList<>();

    Manifest(Owner owner) {
        this.owner = owner;
    }

    static Manifest read(Path folder) throws IOException {
        JsonNode json = StoredJson.read(folder.resolve(FILE), FORMAT);
        Manifest manifest = new Manifest(
                new Owner(json.path("tenant").asText(), json.path("user").asText()));
        manifest.id = json.path("id").asText();
        manifest.created = Instant.parse(json.path("created").asText());
        manifest.lastUsed = Instant.parse(json.path("lastUsed").asText());
        manifest.expires = Instant.parse(json.path("expires").asText());
        json.path("templates")
                .properties()
                .forEach(entry ->
                        manifest.templates.put(entry.getKey(), entry.getValue().asText()));
        json.path("layers").forEach(layer -> manifest.layers.add(layer.asText()));
        manifest.live = json.path("live").asBoolean();
        manifest.bytes = json.path("bytes").asLong();
        manifest.bytesInMounts = json.path("bytesInMounts").asLong();
        manifest.filesInMounts = json.path("filesInMounts").asLong();
        json.path("notes").forEach(note -> manifest.notes.add(note.asText()));
        return manifest;
    }

    void write(Path folder) throws IOException {
        ObjectNode json = StoredJson.create(FORMAT)
                .put("id", id)
                .put("tenant", owner.tenant())
                .put("user", owner.user())
                .put("created", created.toString())
                .put("lastUsed", lastUsed.toString())
                .put("expires", expires.toString())
                .put("live", live)
                .put("bytes", bytes)
                .put("bytesInMounts", bytesInMounts)
                .put("filesInMounts", filesInMounts);
        templates.forEach(json.putObject("templates")::put);
        layers.forEach(json.putArray("layers")::add);
        notes.forEach(json.putArray("notes")::add);
        StoredJson.write(folder.resolve(FILE), json);
    }

    void touch(Lifecycle lifecycle) {
        lastUsed = Instant.now();
        Instant unused = lastUsed.plus(lifecycle.expireAfter());
        expires = lifecycle
                .maxAge()
                .map(created::plus)
                .filter(old -> old.isBefore(unused))
                .orElse(unused);
    }

    boolean hasExpired() {
        return expires.isBefore(Instant.now());
    }
}
