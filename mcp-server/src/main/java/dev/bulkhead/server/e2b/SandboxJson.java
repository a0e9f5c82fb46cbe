package dev.bulkhead.server.e2b;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.tools.Limits;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.sandbox.SandboxLoad;
import dev.bulkhead.server.auth.Identity;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Sandboxes as the control API shows them to one request. */
record SandboxJson(Policy policy, E2bAccess access, Identity identity, E2bRequest request) {
    /** The SDKs choose features by the daemon's version, and this one has those that are served. */
    private static final String DAEMON_VERSION = "0.5.7";

    static String stateOf(E2bRecord record) {
        return record.schedule().paused() ? "paused" : "running";
    }

    /** With the caller's keys to it. */
    ObjectNode connection(E2bRecord record) {
        return basics(record)
                .put("envdAccessToken", access.keyFor(identity, E2bAccess.Purpose.DAEMON, record.id()))
                .put("trafficAccessToken", access.keyFor(identity, E2bAccess.Purpose.TRAFFIC, record.id()));
    }

    private ObjectNode basics(E2bRecord record) {
        Limits limits = policy.tool(ToolName.EXECUTE).limits();
        return JsonNodeFactory.instance
                .objectNode()
                .put("sandboxID", record.id())
                .put("templateID", record.origin().source())
                .put("alias", record.origin().source())
                .put("clientID", "bulkhead")
                .put("envdVersion", DAEMON_VERSION)
                .put("domain", domain())
                .put("cpuCount", limits.cpus())
                .put("memoryMB", limits.memory().bytes() >> 20)
                .put("diskSizeMB", limits.disk().bytes() >> 20);
    }

    /** Without one, the SDKs would name hosts under E2B's own domain. An address has no subdomains, but localhost has. */
    private String domain() {
        return request.header("Host")
                .replaceFirst("^api\\.", "")
                .replaceFirst("^(127(\\.[0-9]+){3}|\\[::1])(?=:|$)", "localhost");
    }

    ObjectNode details(E2bSandboxes.Described sandbox) {
        E2bRecord record = sandbox.record();
        Schedule schedule = record.schedule();
        Optional<Instant> expires = Stream.concat(
                        schedule.retainedUntil().stream(),
                        Stream.of(sandbox.status().expires()))
                .filter(time -> schedule.paused() && !time.equals(Instant.MAX))
                .min(Comparator.naturalOrder());
        ObjectNode json = basics(record)
                .put("state", stateOf(record))
                .put("startedAt", text(schedule.started()))
                .put("endAt", text(schedule.ends()))
                .put("expiresAt", expires.map(SandboxJson::text).orElse(null))
                .put("pausedRetentionSeconds", schedule.retentionSeconds().orElse(null))
                .put("allowInternetAccess", record.network().internet());
        record.origin().metadata().forEach(json.putObject("metadata")::put);
        json.putArray("volumeMounts");
        json.putObject("lifecycle")
                .put("onTimeout", schedule.pausesAtEnd() ? "pause" : "kill")
                .put("autoResume", schedule.resumesByTraffic());
        ObjectNode network = json.putObject("network");
        record.network().allowOut().forEach(network.putArray("allowOut")::add);
        record.network().denyOut().forEach(network.putArray("denyOut")::add);
        return json;
    }

    static Map<String, Object> snapshot(E2bRecord snapshot) {
        return Map.of("snapshotID", snapshot.id(), "names", List.of(snapshot.id()));
    }

    static Map<String, Object> sample(SandboxLoad load) {
        return Map.of(
                "timestamp", text(load.time()),
                "timestampUnix", load.time().getEpochSecond(),
                "cpuCount", load.cpus(),
                "cpuUsedPct", load.cpuPercent(),
                "memTotal", load.memoryTotal(),
                "memUsed", load.memoryUsed(),
                "memCache", load.memoryCache(),
                "diskTotal", load.diskTotal(),
                "diskUsed", load.diskUsed());
    }

    private static String text(Instant time) {
        return time.truncatedTo(ChronoUnit.MILLIS).toString();
    }
}
