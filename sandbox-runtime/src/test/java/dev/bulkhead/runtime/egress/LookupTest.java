package dev.bulkhead.runtime.egress;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.policy.egress.AddressRange;
import dev.bulkhead.policy.egress.Host;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LookupTest {
    @TempDir
    Path folder;

    @Test
    void onlyListedNamesGetAnAddressAndNoLookupReachesAResolver() throws IOException {
        try (EgressFixture bench = EgressFixture.withEgress(folder, "{allow: ['*.a.test'], deny: [admin.a.test]}")) {
            InetAddress address = bench.lookUp("www.a.test");
            assertThat(AddressRange.MADE_UP.contains(address)).isTrue();
            assertThat(bench.lookUp("WWW.A.test")).isEqualTo(address).isNotEqualTo(bench.lookUp("ftp.a.test"));
            assertThat(bench.denials()).isEmpty();
            for (String name : List.of("data.evil.test", "admin.a.test")) {
                assertThat(bench.network.answer(EgressFixture.query(name, 1), "")
                                        .orElseThrow()[3]
                                & 0xF)
                        .as("NXDOMAIN")
                        .isEqualTo(3);
            }
            assertThat(bench.denials())
                    .contains(
                            "lookup of data.evil.test",
                            "\"data.evil.test\"",
                            "tools.execute.egress.allow",
                            "deny has admin.a.test");
            assertThat(bench.resolved).isEmpty();
        }
    }

    @Test
    void otherRecordTypesGetAnEmptyAnswerThatRepeatsTheQuestion() throws IOException {
        try (EgressFixture bench = EgressFixture.withEgress(folder, "{allow: [api.test]}")) {
            for (int type : new int[] {28, 16, 65}) {
                byte[] query = EgressFixture.query("aPi.Test", type);
                byte[] expected = query.clone();
                expected[2] = (byte) 0x81;
                expected[3] = (byte) 0x80;
                assertThat(bench.network.answer(query, "").orElseThrow()).isEqualTo(expected);
            }
        }
    }

    @Test
    void damagedPacketsGetAnAnswerOrNoneButNeverAnException() throws IOException {
        try (EgressFixture bench = EgressFixture.withEgress(folder, "{allow: ['*']}")) {
            Random random = new Random(1);
            for (int i = 0; i < 5000; i++) {
                byte[] packet = Arrays.copyOf(EgressFixture.query("www.api.test", 1), 1 + random.nextInt(48));
                packet[random.nextInt(packet.length)] = (byte) random.nextInt();
                bench.network
                        .answer(packet, "")
                        .ifPresent(answer -> assertThat(answer).startsWith(packet[0], packet[1]));
            }
            byte[] response =
                    bench.network.answer(EgressFixture.query("api.test", 1), "").orElseThrow();
            assertThat(bench.network.answer(response, "")).isEmpty();
        }
    }

    @Test
    void denialsAreBoundedAndToldOnce() throws IOException {
        try (EgressFixture bench = EgressFixture.withEgress(folder, "{}")) {
            for (int i = 0; i < 100; i++) {
                bench.network.answer(EgressFixture.query("host" + i / 2 + ".test", i % 2 == 0 ? 1 : 28), "");
            }
            assertThat(bench.network.drainDenials())
                    .hasSize(11)
                    .doesNotHaveDuplicates()
                    .last()
                    .asString()
                    .startsWith("40 more");
            assertThat(bench.network.drainDenials()).isEmpty();
        }
    }

    @Test
    void aFloodOfNamesForgetsTheOldestAndKeepsThoseInUse() {
        SyntheticAddresses addresses = new SyntheticAddresses();
        Host.Name busy = new Host.Name("busy.test");
        Host.Name idle = new Host.Name("idle.test");
        InetAddress kept = addresses.addressOf(busy);
        InetAddress forgotten = addresses.addressOf(idle);
        for (int i = 0; i < 10_000; i++) {
            Host.Name name = new Host.Name("n" + i + ".test");
            assertThat(addresses.nameOf(addresses.addressOf(name))).contains(name);
            assertThat(addresses.addressOf(busy)).isEqualTo(kept);
        }
        assertThat(addresses.nameOf(forgotten)).isNotEqualTo(Optional.of(idle));
        assertThat(new SyntheticAddresses().addressOf(busy)).isEqualTo(kept);
    }

    @Test
    void aNameThatTheGuestsOwnHostsFileAnswersGivesNoNote() throws IOException {
        try (EgressFixture bench = EgressFixture.withEgress(folder, "{}")) {
            // Resolvers that find a name's IPv4 address in /etc/hosts still ask for its IPv6 one.
            bench.network.answer(EgressFixture.query("sandbox", 28), "");
            bench.network.answer(EgressFixture.query("added-by-root.test", 28), "");
            assertThat(bench.denials()).isEmpty();

            bench.network.answer(EgressFixture.query("other.test", 1), "");
            assertThat(bench.denials()).contains("Blocked the lookup of other.test");
        }
    }
}
