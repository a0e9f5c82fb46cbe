package dev.bulkhead.policy.loader;

import dev.bulkhead.policy.Lifecycle;
import dev.bulkhead.policy.SandboxAction;
import dev.bulkhead.policy.values.ByteSize;
import dev.bulkhead.policy.values.Durations;
import dev.bulkhead.policy.yaml.AllowedKeys;
import dev.bulkhead.policy.yaml.Section;
import dev.bulkhead.policy.yaml.YamlNode;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;

/** Reads {@code lifecycle} and {@code tools.sandbox}. */
final class LifecycleReader {
    private static final AllowedKeys LIFECYCLE = AllowedKeys.of(
            "pause-after", "expire-after", "max-age", "max-sandboxes", "max-snapshots", "max-memory", "warm-pool");
    private static final AllowedKeys SANDBOX_TOOL = AllowedKeys.of("enabled", "approve", "actions");
    private static final int MOST = 100_000;

    private LifecycleReader() {}

    static Lifecycle read(YamlNode lifecycle, YamlNode sandboxTool) {
        Section section = lifecycle.section(LIFECYCLE);
        Section tool = sandboxTool.section(SANDBOX_TOOL);
        List<SandboxAction> actions = tool.find("actions").isPresent()
                ? tool.list("actions", LifecycleReader::action)
                : Arrays.asList(SandboxAction.values());
        return new Lifecycle(
                section.find("pause-after").map(LifecycleReader::duration).orElse(Duration.ofMinutes(5)),
                section.find("expire-after").map(LifecycleReader::duration).orElse(Duration.ofHours(24)),
                section.find("max-age")
                        .filter(node -> !node.text().equals("none"))
                        .map(LifecycleReader::duration),
                section.find("max-sandboxes").map(node -> node.integer(1, MOST)).orElse(200),
                section.find("max-snapshots").map(node -> node.integer(0, MOST)).orElse(50),
                section.find("max-memory").map(node -> node.as(ByteSize::parse)).orElse(ByteSize.parse("256GiB")),
                section.find("warm-pool").map(node -> node.integer(0, 64)).orElse(0),
                tool.flag("enabled", true)
                        ? actions.stream().distinct().sorted().toList()
                        : List.of(),
                tool.flag("approve", false));
    }

    /** Spelled as the tool spells it, with an underscore, unlike the policy's own words. */
    private static SandboxAction action(YamlNode node) {
        return Arrays.stream(SandboxAction.values())
                .filter(action -> action.id().equals(node.text()))
                .findFirst()
                .orElseThrow(() -> node.error("'" + node.text() + "' is not an action. They are "
                        + String.join(
                                ", ",
                                Arrays.stream(SandboxAction.values())
                                        .map(SandboxAction::id)
                                        .toList())));
    }

    static Duration duration(YamlNode node) {
        Duration duration = node.as(Durations::parse);
        if (duration.compareTo(Duration.ofSeconds(1)) < 0 || duration.toDays() > 3650) {
            throw node.error("must be between 1s and 3650d");
        }
        return duration;
    }
}
