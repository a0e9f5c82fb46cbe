package dev.bulkhead.runtime.packages;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.policy.packages.Release;
import dev.bulkhead.policy.values.ByteSize;
import dev.bulkhead.runtime.host.Folders;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LayerCacheTest {
    private static final LayerContents CONTENTS = new LayerContents(
            List.of(new InstallReport.Item("a", "1", "registry", "sha256:00")),
            List.of(
                    new Release("a", "1", 5, Optional.of(Instant.EPOCH), true),
                    new Release("b", "2", 6, Optional.empty(), false)),
            List.of("a"));

    @TempDir
    Path state;

    private final Instant now = Instant.now();

    private LayerCache shelfWith(String... keys) throws IOException {
        LayerCache shelf = LayerCache.in(state, "one", ByteSize.parse("25KiB"));
        for (int i = 0; i < keys.length; i++) {
            shelf.put(keys[i], Files.write(state.resolve("image" + i), new byte[10_000 + i]), CONTENTS, now);
            Files.setLastModifiedTime(
                    state.resolve("recent-layers/" + keys[i]), FileTime.from(now.minusSeconds(100 - i)));
        }
        return shelf;
    }

    @Test
    void theLatestLayerOfAKeyComesBackWithItsContentsUntilItExpires() throws IOException {
        LayerCache shelf = shelfWith("key", "key");

        assertThat(shelf.take("key", state.resolve("taken"), now.plus(LayerCache.LIFETIME)))
                .hasValue(CONTENTS);
        assertThat(state.resolve("taken")).hasSize(10_001);
        assertThat(shelf.take(
                        "key",
                        state.resolve("late"),
                        now.plus(LayerCache.LIFETIME).plusSeconds(1)))
                .isEmpty();
        shelf.trim(now.plus(LayerCache.LIFETIME));
        assertThat(state.resolve("recent-layers")).isEmptyDirectory();
    }

    @Test
    void theOldestLayerMakesRoomAndADamagedOneIsPassedOver() throws IOException {
        LayerCache shelf = shelfWith("first", "second", "third");
        Files.writeString(state.resolve("recent-layers/second/contents.json"), "{");

        assertThat(shelf.take("first", state.resolve("a"), now)).isEmpty();
        assertThat(shelf.take("second", state.resolve("b"), now)).isEmpty();
        assertThat(shelf.take("third", state.resolve("c"), now)).isPresent();
    }

    @Test
    void anotherTenantsLayersTakeNoneOfThisOnesRoom() throws IOException {
        LayerCache shelf = shelfWith("first", "second");
        LayerCache other = LayerCache.in(state, "other", ByteSize.parse("15KiB"));
        for (int i = 0; i < 3; i++) {
            other.put("flood" + i, Files.write(state.resolve("flood" + i), new byte[10_000]), CONTENTS, now);
        }

        assertThat(shelf.take("first", state.resolve("a"), now)).isPresent();
        assertThat(shelf.take("second", state.resolve("b"), now)).isPresent();
        assertThat(Folders.list(state.resolve("recent-layers"))).hasSize(3);
    }
}
