package dev.bulkhead.server.e2b;

import dev.bulkhead.runtime.execution.Language;
import dev.bulkhead.runtime.sandbox.store.Owner;
import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import dev.bulkhead.runtime.sandbox.store.SandboxName;
import dev.bulkhead.runtime.session.SandboxOptions;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * What the E2B API knows of a sandbox or a snapshot, beside what Bulkhead does. The components' names are those of the file.
 *
 * @param tokens the ids of the stored tokens that have been given its keys, the maker's first. Empty text is the server's own
 */
record E2bRecord(
        Owner owner,
        String id,
        Origin origin,
        NetworkOptions network,
        Schedule schedule,
        List<String> tokens,
        List<CodeContext> contexts) {
    static final int ID_LENGTH = 25;
    private static final int MAX_TOKENS = 16;

    /**
     * What it was made from and with.
     *
     * @param source the template or the snapshot that was asked for. Of a snapshot, its sandbox
     * @param template the name that the policy is asked about
     */
    record Origin(
            String source,
            String template,
            Map<String, String> metadata,
            Map<String, String> variables,
            boolean publicTraffic) {}

    record CodeContext(String id, Language language, String cwd) {}

    SandboxAddress address() {
        return new SandboxAddress(owner, new SandboxName(id));
    }

    SandboxOptions options() {
        return new SandboxOptions(origin.template(), true, network.limit());
    }

    E2bRecord with(Schedule other) {
        return new E2bRecord(owner, id, origin, network, other, tokens, contexts);
    }

    E2bRecord with(NetworkOptions other) {
        return new E2bRecord(owner, id, origin, other, schedule, tokens, contexts);
    }

    E2bRecord withContexts(List<CodeContext> others) {
        return new E2bRecord(owner, id, origin, network, schedule, tokens, others);
    }

    /** At the limit, the oldest but the maker's gives way. */
    E2bRecord withToken(String token) {
        List<String> all = new ArrayList<>(tokens);
        if (!all.contains(token)) {
            all.add(token);
        }
        if (all.size() > MAX_TOKENS) {
            all.remove(1);
        }
        return new E2bRecord(owner, id, origin, network, schedule, List.copyOf(all), contexts);
    }
}
