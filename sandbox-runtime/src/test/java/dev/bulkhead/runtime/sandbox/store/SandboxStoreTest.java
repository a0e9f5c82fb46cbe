package dev.bulkhead.runtime.sandbox.store;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bulkhead.policy.loader.PolicyLoader;
import dev.bulkhead.policy.loader.PolicySet;
import dev.bulkhead.runtime.fixtures.JsonSamples;
import dev.bulkhead.runtime.sandbox.store.SandboxStore.Kind;
import dev.bulkhead.runtime.session.HostServices;
import dev.bulkhead.runtime.session.Locations;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SandboxStoreTest {
    private static final SandboxAddress ADDRESS =
            new SandboxAddress(new Owner("team", "user"), new SandboxName("work"));

    @TempDir
    Path state;

    private SandboxStore store(String policy) throws Exception {
        PolicySet policies = PolicySet.load(PolicyLoader.load(Files.writeString(state.resolve("policy.yaml"), policy)));
        HostServices host =
                HostServices.open(policies::server, new Locations(state, state.resolve("cache"), List.of()));
        return new SandboxStore(state, () -> policies, host.templates(), new SandboxEvents(host.trail(), host.usage()));
    }

    @Test
    void formatOneOpensFromThePlaceWhereItWasStored() throws Exception {
        Path folder = Files.createDirectories(state.resolve("sandboxes/4e8fa562a2c457452aab8935558b6e0b/work"));
        Files.writeString(folder.resolve("sandbox.json"), """
                {"format": 1, "id": "i", "tenant": "team", "user": "user", "created": "2026-01-01T00:00:00Z",
                 "lastUsed": "2026-01-02T00:00:00Z", "expires": "2026-01-03T00:00:00Z", "live": true, "bytesInMounts": 5,
                 "filesInMounts": 1, "templates": {"base": "abc"}, "layers": ["one", "two"], "notes": ["Hello."]}
                """);
        SandboxManifest manifest = SandboxManifest.read(store("version: 1").folder(Kind.SANDBOX, ADDRESS));
        assertThat(SandboxStore.addressOf(folder, manifest)).isEqualTo(ADDRESS);
        assertThat(manifest.templates).isEqualTo(Map.of("base", "abc"));
        assertThat(manifest.layers).containsExactly("one", "two");
        assertThat(manifest.live).isTrue();
        assertThat(manifest.expires).isEqualTo("2026-01-03T00:00:00Z");
    }

    @Test
    void eachOwnerWhoWritesHasAGreaterEpochAndAnEarlierOneLearnsOfIt() throws Exception {
        SandboxStore store = store("version: 1");
        store.create(ADDRESS);
        SandboxOwnership.Claim first = store.require(Kind.SANDBOX, ADDRESS);
        writeUnder(first, store);
        assertThat(store.ownership.tryClaim(Kind.SANDBOX, ADDRESS)).isEmpty();
        assertThat(store.ownership.isOwnedByAnotherProcess(Kind.SANDBOX, ADDRESS))
                .isFalse();
        assertThat(first.isCurrent()).isTrue();
        first.close();

        try (SandboxOwnership.Claim second = store.require(Kind.SANDBOX, ADDRESS)) {
            writeUnder(second, store);
            assertThat(second.epoch()).isGreaterThan(first.epoch());
            assertThat(first.isCurrent()).isFalse();
            assertThat(second.isCurrent()).isTrue();
        }
    }

    private static void writeUnder(SandboxOwnership.Claim claim, SandboxStore store) throws IOException {
        SandboxManifest manifest = store.readAndRepair(Kind.SANDBOX, ADDRESS);
        manifest.epoch = claim.epoch();
        manifest.write(store.folder(Kind.SANDBOX, ADDRESS));
    }

    @Test
    void anExpiredSandboxLeavesTheTimeInATombstone() throws Exception {
        String sample = "{\"format\": 1, \"expired\": \"2026-01-03T00:00:00Z\"}";
        Path tombstone = state.resolve("expired/4e8fa562a2c457452aab8935558b6e0b-work");
        SandboxStore store = store("version: 1");
        store.create(ADDRESS);
        store.expiry.expire(ADDRESS, Instant.parse("2026-01-03T00:00:00.5Z"));
        JsonSamples.assertHolds(tombstone, sample);

        JsonSamples.put(tombstone, sample);
        assertThatThrownBy(() -> store.expiry.report(ADDRESS)).hasMessageContaining("expired at 2026-01-03T00:00:00Z");
    }

    @Test
    void ownersWhoseNamesRunTogetherStillShareNothing() {
        assertThat(new Owner("a", "bc").id()).isNotEqualTo(new Owner("ab", "c").id());
    }

    @Test
    void useDoesNotCarryASandboxPastItsMaxAgeAndASweepSparesOneThatIsHeld() throws Exception {
        SandboxStore store = store("lifecycle: {max-age: 1h}");
        store.create(ADDRESS);
        Path folder = store.folder(Kind.SANDBOX, ADDRESS);
        store.sweep();
        SandboxManifest manifest = SandboxManifest.read(folder);
        manifest.created = Instant.now().minusSeconds(3601);
        manifest.touch(PolicyLoader.load(state.resolve("policy.yaml")).lifecycle());
        manifest.write(folder);
        try (SandboxOwnership.Claim unused = store.require(Kind.SANDBOX, ADDRESS)) {
            store.sweep();
            assertThat(folder).exists();
        }
        store.sweep();
        assertThat(folder).doesNotExist();
        assertThatThrownBy(() -> store.expiry.report(ADDRESS)).hasMessageContaining("expired at");
        store.expiry.report(ADDRESS);
    }
}
