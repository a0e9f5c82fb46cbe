package dev.bulkhead.policy.egress;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.policy.Policies;
import dev.bulkhead.policy.loader.PolicyLoader;
import dev.bulkhead.policy.values.Decision;
import java.net.InetAddress;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class EgressPolicyTest {
    private static final Network PLAIN = PolicyLoader.builtIn().network();

    private static Endpoint at(String text) {
        return Endpoint.parse(text, 443);
    }

    private static InetAddress address(String text) {
        return AddressRange.literal(text).orElseThrow();
    }

    @ParameterizedTest
    @CsvSource(textBlock = """
            a.test,          a.test:80,          a.test:8080
            a.test,          A.TEST.,            xa.test
            a.test:8443,     a.test:8443,        a.test:443
            a.test:10-20,    a.test:20,          a.test:21
            a.test:*,        a.test:1,           b.a.test:1
            *.a.test,        c.b.a.test,         a.test
            *.a.test,        b.a.test,           b.a.test.evil.test
            *,               any.test,           8.8.8.8
            10.1.0.0/16:22,  10.1.255.1:22,      10.2.0.1:22
            10.1.0.1,        [::ffff:10.1.0.1],  10.1.0.2
            [fd00::/64]:22,  [fd00::5]:22,       [fd00:0:0:1::5]:22
            b\u00fccher.test, xn--bcher-kva.test, bucher.test
            """)
    void anAllowRuleCoversItsHostsAndPortsOnly(String rule, String inside, String outside) {
        EgressPolicy egress = Policies.egress("{allow: ['" + rule + "']}");
        assertThat(egress.decideConnection(at(inside)).allowed()).isTrue();
        Decision refusal = egress.decideConnection(at(outside));
        assertThat(refusal.allowed()).isFalse();
        assertThat(refusal.reason()).contains("\"" + at(outside) + "\" to tools.execute.egress.allow");
    }

    @Test
    void denyWinsOnEveryPortUnlessItNamesOne() {
        EgressPolicy egress =
                Policies.egress("{allow: ['*.a.test:*'], deny: ['https://admin.a.test', 'db.a.test:22']}");
        assertThat(egress.decideConnection(at("admin.a.test:8080")).reason()).contains("egress.deny has admin.a.test");
        assertThat(egress.decideLookup(new Host.Name("admin.a.test")).allowed()).isFalse();
        assertThat(egress.decideLookup(new Host.Name("db.a.test")).allowed()).isTrue();
        assertThat(egress.decideConnection(at("db.a.test:22")).allowed()).isFalse();
        assertThat(egress.decideConnection(at("db.a.test:5432")).allowed()).isTrue();
    }

    @ParameterizedTest
    @CsvSource(textBlock = """
            127.0.0.1, loopback
            0.0.0.0, loopback
            ::1, loopback
            ::, loopback
            ::ffff:127.0.0.1, loopback
            10.0.0.1, private
            172.31.255.255, private
            192.168.1.1, private
            100.64.0.1, private
            fd12::1, private
            64:ff9b::10.0.0.1, private
            2002:c0a8:101::1, private
            169.254.1.1, link-local
            fe80::1, link-local
            169.254.169.254, cloud metadata
            ::ffff:169.254.169.254, cloud metadata
            64:ff9b::a9fe:a9fe, cloud metadata
            fd00:ec2::254, cloud metadata
            168.63.129.16, cloud metadata
            ::127.0.0.1, reserved
            ::ffff:0:7f00:1, reserved
            64:ff9b:1::1, reserved
            2001::1, reserved
            255.255.255.255, reserved
            224.0.0.1, multicast
            """)
    void aSpecialAddressIsRefusedUnlessThePolicyNamesIt(String text, String kind) {
        InetAddress special = address(text);
        EgressPolicy wide = Policies.egress("{allow: [a.test, 0.0.0.0/0, '::/0']}");
        assertThat(wide.decideAddress(at("a.test"), special, PLAIN))
                .matches(decision -> !decision.allowed() && decision.reason().contains("is a " + kind + " address"));
        Network pinned =
                Policies.load("network: {hosts: {a.test: '" + text + "'}}").network();
        assertThat(wide.decideAddress(at("a.test"), special, pinned).allowed()).isTrue();
        assertThat(wide.decideAddress(at("b.test"), special, pinned).allowed()).isFalse();
        assertThat(Policies.egress("{allow: [a.test, '" + text + "']}")
                        .decideAddress(at("a.test"), special, PLAIN)
                        .allowed())
                .isTrue();
    }

    @Test
    void aBlockOpensAPrivateRangeButNotTheMetadataAddressInIt() {
        EgressPolicy egress = Policies.egress("{allow: [a.test, 169.254.0.0/16]}");
        assertThat(egress.decideAddress(at("a.test"), address("169.254.1.1"), PLAIN)
                        .allowed())
                .isTrue();
        assertThat(egress.decideAddress(at("a.test"), address("169.254.169.254"), PLAIN)
                        .reason())
                .contains("metadata");
    }

    @Test
    void aDeniedBlockHoldsAfterResolutionInEveryForm() {
        EgressPolicy egress = Policies.egress("{allow: [a.test], deny: [8.8.0.0/16]}");
        for (String form : List.of("8.8.1.1", "::ffff:8.8.1.1", "64:ff9b::8.8.1.1")) {
            assertThat(egress.decideAddress(at("a.test"), address(form), PLAIN).reason())
                    .contains("deny has 8.8.0.0/16");
        }
        for (String form : List.of("8.9.1.1", "172.32.0.1", "64:ff9b::8.9.1.1", "2600::1")) {
            assertThat(egress.decideAddress(at("a.test"), address(form), PLAIN).allowed())
                    .isTrue();
        }
    }

    @ParameterizedTest
    @CsvSource(textBlock = """
            GET,  /v1/items?next=../x,        true
            GET,  /v1,                        true
            GET,  //v1/./%69tems/,            true
            GET,  /v1/@scope%2fname,          true
            GET,  /v1/administrators,         true
            POST, /v1/items,                  false
            get,  /v1/items,                  false
            GET,  /v2,                        false
            GET,  /V1/items,                  false
            GET,  /v1%2fitems,                false
            GET,  /v1/../v2,                  false
            GET,  /v2/../v1/items,            false
            GET,  /v1/%2e%2e/v2,              false
            GET,  /v1/%252e%252e/v2,          false
            GET,  /v1/..;/v2,                 false
            GET,  /v1/..\\v2,                 false
            GET,  /v1/admin,                  false
            GET,  /v1/ADMIN/x,                false
            GET,  /v1//%61dmin;x=1/,          false
            GET,  /v1/admin%2fx,              false
            GET,  /v1/admin%00,               false
            GET,  /v1/admin#x,                false
            """)
    void requestRulesHoldForEveryReadingOfAPath(String method, String target, boolean allowed) {
        EgressPolicy egress = Policies.egress(
                "{allow: [{host: a.test, methods: [GET], paths: ['/v1/**']}], deny: [{host: a.test, paths: ['/v1/admin/**']}]}");
        Decision decision = egress.decideRequest(at("a.test"), method, target);
        assertThat(decision.allowed()).isEqualTo(allowed);
        assertThat(decision.reason()).contains("tools.execute.egress.");
    }

    @Test
    void requestsAreInspectedOnlyWhereARuleNeedsIt() {
        EgressPolicy egress = Policies.egress("""
                {allow: ['*.test', {host: a.test, methods: [GET]}, {host: b.example, methods: [GET]}],
                  deny: [{host: c.test, methods: [DELETE]}]}""");
        assertThat(Stream.of("a.test", "b.example", "c.test").map(host -> egress.hasRequestRules(at(host))))
                .containsExactly(false, true, true);
    }

    @Test
    void aWildcardDoesNotCoverInternalNames() {
        EgressPolicy egress = Policies.egress("{allow: ['*']}");
        assertThat(egress.decideLookup(new Host.Name("x.bulkhead.internal")).reason())
                .contains("Bulkhead's own");
        assertThat(egress.decideLookup(new Host.Name("x.internal")).allowed()).isTrue();
    }
}
