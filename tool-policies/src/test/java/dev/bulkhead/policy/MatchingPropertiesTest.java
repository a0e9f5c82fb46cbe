package dev.bulkhead.policy;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.policy.egress.AddressRange;
import dev.bulkhead.policy.egress.Host;
import dev.bulkhead.policy.egress.HostPattern;
import dev.bulkhead.policy.egress.PathPattern;
import dev.bulkhead.policy.egress.RequestPath;
import dev.bulkhead.policy.mounts.Mount;
import dev.bulkhead.policy.mounts.MountTest;
import dev.bulkhead.policy.values.ByteSize;
import dev.bulkhead.policy.values.Durations;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.policy.values.PathGlob;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.LongRange;

/** Each matcher against a slow, plain statement of what it means. */
class MatchingPropertiesTest {
    private static final String SEED = "20260101";

    @Provide
    Arbitrary<List<String>> names() {
        return Arbitraries.strings()
                .withChars("abA")
                .ofMinLength(1)
                .ofMaxLength(3)
                .list()
                .ofMinSize(1)
                .ofMaxSize(5);
    }

    @Provide
    Arbitrary<List<String>> globs() {
        return Arbitraries.of("a", "b", "*", "**", "a*", "*b", "?", "a?b", "*a*", "[ab]")
                .list()
                .ofMinSize(1)
                .ofMaxSize(4);
    }

    @Provide
    Arbitrary<String> messyPaths() {
        return Arbitraries.of("a", "pub", ".", "..", "/", "/", "/", "%2e", "%2f", "%25", "\\", ";")
                .list()
                .ofMaxSize(10)
                .map(parts -> String.join("", parts));
    }

    @Property(seed = SEED, tries = 3000)
    void pathGlobsAgreeWithRegularExpressions(@ForAll("globs") List<String> glob, @ForAll("names") List<String> names) {
        String regex = glob.stream()
                .map(part -> part.equals("**")
                        ? "(/[^/]+)*"
                        : "/" + part.replace("*", "[^/]*").replace("?", "[^/]"))
                .collect(Collectors.joining());
        assertThat(new PathGlob(glob).matches(names)).isEqualTo(("/" + String.join("/", names)).matches(regex));
    }

    @Property(seed = SEED)
    void whatIsHiddenStaysHiddenBelowAndInCapitals(
            @ForAll("globs") List<String> glob, @ForAll("names") List<String> names) {
        Mount mount = MountTest.hiding(String.join("/", glob));
        Optional<String> hidden = mount.hiddenBy(names);
        assertThat(mount.hiddenBy(names.stream()
                        .map(name -> name.toUpperCase(Locale.ROOT))
                        .toList()))
                .isEqualTo(hidden);
        if (hidden.isPresent()) {
            assertThat(mount.hiddenBy(
                            Stream.concat(names.stream(), Stream.of("x")).toList()))
                    .isPresent();
        }
    }

    @Property(seed = SEED)
    void guestPathsNormaliseAsTheJdkDoes(@ForAll("messyPaths") String text) {
        assertThat(GuestPath.resolve("./" + text))
                .hasToString(Path.of("/workspace/" + text).normalize().toString());
    }

    @Property(seed = SEED, tries = 3000)
    void anAllowedRequestNeverLeavesItsFolder(@ForAll("messyPaths") String text) {
        String target = "/pub/" + text;
        boolean allowed = RequestPath.parse(target)
                .filter(PathPattern.parse("/pub/**")::surelyMatches)
                .isPresent();
        for (int decodings = 0; allowed && decodings < 3; decodings++) {
            assertThat(Path.of(target).normalize().startsWith("/pub")).isTrue();
            assertThat(Path.of(target.replace('\\', '/').replaceAll(";[^/]*", ""))
                            .normalize()
                            .startsWith("/pub"))
                    .isTrue();
            target = RequestPath.decode(target);
        }
    }

    @Property(seed = SEED)
    void aWildcardMatchesWholeLabelsOnly(@ForAll("names") List<String> parent, @ForAll("names") List<String> labels) {
        int extra = labels.size() - parent.size();
        boolean below = extra > 0
                && String.join(".", labels.subList(extra, labels.size())).equalsIgnoreCase(String.join(".", parent));
        HostPattern pattern = HostPattern.parse("*." + String.join(".", parent));
        assertThat(pattern.matchesHost(Host.parse(String.join(".", labels)))).isEqualTo(below);
        assertThat(pattern.matchesHost(Host.parse(String.join(".", labels) + "." + String.join(".", parent))))
                .isTrue();
        assertThat(HostPattern.parse(pattern.toString())).isEqualTo(pattern);
    }

    @Property(seed = SEED)
    void blocksAgreeWithArithmetic(
            @ForAll int base, @ForAll @IntRange(max = 31) int flipped, @ForAll @IntRange(max = 32) int prefix) {
        int first = (int) (base & (-1L << (32 - prefix)));
        HostPattern block = HostPattern.parse(address(first) + "/" + prefix);
        assertThat(block.matchesHost(address(base ^ (1 << flipped)))).isEqualTo(flipped < 32 - prefix);
    }

    @Property(seed = SEED)
    void sizesAndDurationsAreReadBackAsPrinted(@ForAll @LongRange(max = 1L << 40) long count) {
        assertThat(ByteSize.parse(ByteSize.ofBytes(count).toString()).bytes()).isEqualTo(count);
        assertThat(Durations.parse(Durations.format(Duration.ofMillis(count)))).hasMillis(count);
    }

    private static Host.Address address(int bits) {
        return new Host.Address(
                AddressRange.address(ByteBuffer.allocate(4).putInt(bits).array()));
    }
}
