package dev.bulkhead.policy.yaml;

import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** A map whose keys have been checked. */
public final class Section {
    private final YamlNode node;
    private final AllowedKeys keys;

    Section(YamlNode node, AllowedKeys keys) {
        this.node = node;
        this.keys = keys;
    }

    public Optional<YamlNode> find(String key) {
        return Optional.ofNullable(node.entries().get(key));
    }

    public YamlNode require(String key) {
        return find(key).orElseThrow(() -> node.error("needs the key '" + key + "'"));
    }

    /** The value, or an empty one that reads as an empty list or map. */
    public YamlNode get(String key) {
        if (!keys.valid().contains(key)) {
            throw new IllegalStateException(key + " is not among " + keys.valid());
        }
        return find(key).orElseGet(() -> node.absent(key));
    }

    public <T> List<T> list(String key, Function<YamlNode, T> item) {
        return get(key).items().stream().map(item).toList();
    }

    public boolean flag(String key, boolean otherwise) {
        return find(key).map(YamlNode::flag).orElse(otherwise);
    }
}
