package dev.bulkhead.runtime.templates;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.policy.yaml.AllowedKeys;
import dev.bulkhead.policy.yaml.Section;
import dev.bulkhead.policy.yaml.YamlNode;
import dev.bulkhead.policy.yaml.YamlReader;
import java.util.List;

/** What a template is to hold: a Debian release, a kernel package, and packages from apt and pip. */
record BaseDefinition(String release, String kernel, List<String> apt, List<String> pip) {
    static BaseDefinition parse(String yaml) {
        Section file = YamlReader.read(yaml.getBytes(UTF_8))
                .section(AllowedKeys.of("version", "debian", "kernel", "apt", "pip"));
        file.require("version").integer(1, 1);
        return new BaseDefinition(
                file.require("debian").text(),
                file.require("kernel").text(),
                file.list("apt", YamlNode::text),
                file.list("pip", YamlNode::text));
    }
}
