package dev.bulkhead.runtime.sandbox.store;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.bulkhead.policy.Lifecycle;
import dev.bulkhead.policy.egress.NetworkLimit;
import dev.bulkhead.runtime.host.StoredJson;
import dev.bulkhead.runtime.session.SandboxOptions;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.UUID;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/** What a sandbox's or a snapshot's folder says of itself. Whoever holds the folder's lock may change it. */
public final class SandboxManifest {
    public static final String FILE = "sandbox.json";

    /**
     * That of one with options. One with bases has 2, and any other 1. So a Bulkhead that knows neither does not open a
     * sandbox without its network limit or its files.
     */
    private static final int FORMAT = 3;

    private static final Pattern HASH = Pattern.compile("[0-9A-Za-z]{1,128}");

    /** The fields that could not be read, and have their defaults. */
    public final Set<String> damaged = new TreeSet<>();

    /** New in each copy, so that a saved VM can tell whether it is resumed where it was saved. */
    public String id = UUID.randomUUID().toString();

    public Owner owner;
    public volatile SandboxOptions options = SandboxOptions.NONE;
    public Instant created = Instant.now();
    public Instant lastUsed = created;

    /** Stored, since a server with another policy may be the one that comes upon it. */
    public Instant expires = Instant.MAX;

    /** The id of each template that it has used, by name. */
    public final Map<String, String> templates = new TreeMap<>();

    /** The hashes of its package layers, oldest first. */
    public final List<String> layers = new ArrayList<>();

    /** What each layer's install asked for, by hash, so that a lost one can be named. */
    public final Map<String, String> installs = new TreeMap<>();

    /** The names of its {@linkplain BaseLink links to bases}. */
    final Set<String> bases = new TreeSet<>();

    /** That of the {@linkplain SandboxOwnership owner} who wrote it last. */
    public long epoch;
    /** Whether an execute VM runs. Found set with no saved VM beside it, that VM was lost. */
    public boolean live;

    /** What it takes in the state folder, as last measured. */
    public long bytes;

    public long bytesInMounts;
    public long filesInMounts;

    /** What its next result is to say. */
    public final List<String> notes = new ArrayList<>();

    public SandboxManifest(Owner owner) {
        this.owner = owner;
    }

    /** Reads as much as it can of one that is damaged or missing, and says what it could not in {@link #damaged}. */
    public static SandboxManifest read(Path folder) throws IOException {
        JsonNode json = StoredJson.readIfIntact(folder.resolve(FILE), FORMAT).orElse(MissingNode.getInstance());
        if (json.isMissingNode() && !Files.isDirectory(folder)) {
            throw new NoSuchFileException(folder.toString());
        }
        SandboxManifest manifest = new SandboxManifest(
                new Owner(json.path("tenant").asText(), json.path("user").asText()));
        manifest.id = manifest.field(json, "id", JsonNode::isTextual).asText(manifest.id);
        manifest.created = manifest.time(json, "created", manifest.created);
        manifest.lastUsed = manifest.time(json, "lastUsed", manifest.lastUsed);
        manifest.expires = manifest.time(json, "expires", manifest.expires);
        json.path("installs")
                .properties()
                .forEach(entry ->
                        manifest.installs.put(entry.getKey(), entry.getValue().asText()));
        manifest.field(json, "templates", JsonNode::isObject)
                .properties()
                .forEach(entry ->
                        manifest.templates.put(entry.getKey(), entry.getValue().asText()));
        manifest.field(json, "layers", all -> all.isArray() && all.valueStream().allMatch(SandboxManifest::isHash))
                .forEach(layer -> manifest.layers.add(layer.asText()));
        json.path("bases").forEach(name -> manifest.bases.add(name.asText()));
        if (json.path("format").asInt() == FORMAT) {
            Optional<SandboxOptions> options = SandboxOptions.fromJson(json.path("options"));
            manifest.options =
                    options.orElse(SandboxOptions.NONE.withNetwork(new NetworkLimit(true, List.of(), List.of())));
            if (options.isEmpty()) {
                manifest.damaged.add("options");
            }
        }
        manifest.epoch = json.path("epoch").asLong();
        manifest.live = json.path("live").asBoolean();
        manifest.bytes = json.path("bytes").asLong();
        manifest.bytesInMounts = json.path("bytesInMounts").asLong();
        manifest.filesInMounts = json.path("filesInMounts").asLong();
        json.path("notes").forEach(note -> manifest.notes.add(note.asText()));
        return manifest;
    }

    private static boolean isHash(JsonNode layer) {
        return HASH.matcher(layer.asText()).matches();
    }

    private JsonNode field(JsonNode json, String name, Predicate<JsonNode> valid) {
        if (valid.test(json.path(name))) {
            return json.path(name);
        }
        damaged.add(name);
        return MissingNode.getInstance();
    }

    private Instant time(JsonNode json, String name, Instant otherwise) {
        try {
            return Instant.parse(json.path(name).asText());
        } catch (DateTimeParseException e) {
            damaged.add(name);
            return otherwise;
        }
    }

    public void write(Path folder) throws IOException {
        boolean plain = options.equals(SandboxOptions.NONE);
        ObjectNode json = StoredJson.create(!plain ? FORMAT : bases.isEmpty() ? 1 : 2)
                .put("id", id)
                .put("tenant", owner.tenant())
                .put("user", owner.user())
                .put("created", created.toString())
                .put("lastUsed", lastUsed.toString())
                .put("expires", expires.toString())
                .put("epoch", epoch)
                .put("live", live)
                .put("bytes", bytes)
                .put("bytesInMounts", bytesInMounts)
                .put("filesInMounts", filesInMounts);
        templates.forEach(json.putObject("templates")::put);
        layers.forEach(json.putArray("layers")::add);
        installs.forEach(json.putObject("installs")::put);
        if (!bases.isEmpty()) {
            bases.forEach(json.putArray("bases")::add);
        }
        if (!plain) {
            json.set("options", options.toJson());
        }
        notes.forEach(json.putArray("notes")::add);
        StoredJson.write(folder.resolve(FILE), json);
    }

    public void touch(Lifecycle lifecycle) {
        lastUsed = Instant.now();
        Instant unused = lastUsed.plus(lifecycle.expireAfter());
        expires = lifecycle
                .maxAge()
                .map(created::plus)
                .filter(old -> old.isBefore(unused))
                .orElse(unused);
    }

    /** Nothing is removed on the word of a damaged file. */
    public boolean hasExpired() {
        return damaged.isEmpty() && expires.isBefore(Instant.now());
    }
}
