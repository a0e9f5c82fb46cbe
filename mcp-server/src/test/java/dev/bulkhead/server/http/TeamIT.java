package dev.bulkhead.server.http;

import static dev.bulkhead.server.support.Rig.arguments;
import static dev.bulkhead.server.support.Web.SESSION;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.server.auth.MetricsToken;
import dev.bulkhead.server.auth.Role;
import dev.bulkhead.server.auth.TokenStore;
import dev.bulkhead.server.protocol.Caller;
import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.ServerProcess;
import dev.bulkhead.server.support.TestClient;
import dev.bulkhead.server.support.Transcript;
import dev.bulkhead.server.support.Transport;
import dev.bulkhead.server.support.Web;
import dev.bulkhead.server.support.Wire;
import io.restassured.response.Response;
import java.io.IOException;
import java.net.http.HttpClient;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.Timeout;

/** Two tenants and the three roles on one server with real VMs. The tenants have a user of the same name. */
@Timeout(300)
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class TeamIT {
    private static final List<String> READING = List.of(
            "/api/timeline",
            "/api/timeline/sandboxes",
            "/api/sandboxes",
            "/api/events",
            "/api/usage",
            "/api/usage?span=month");

    private record Member(String tenant, String user, Role role, Web web, TestClient client) {
        boolean owns(Work work) {
            return tenant.equals(work.owner().tenant())
                    && user.equals(work.owner().user());
        }

        boolean sees(Work work) {
            return owns(work)
                    || (role != Role.USER && tenant.equals(work.owner().tenant()));
        }

        @Override
        public String toString() {
            return tenant + "/" + user;
        }
    }

    /** All that one user has. Its sandbox and its snapshot are both called {@code name}. */
    private record Work(Member owner, String name, String job, String session, String legacyEndpoint) {}

    private final List<Member> members = new ArrayList<>();
    private final List<Work> works = new ArrayList<>();
    private Rig rig;
    private Path mounted;
    private Web anonymous;

    @BeforeAll
    void start() throws Exception {
        rig = new Rig();
        mounted = Files.createDirectory(rig.home.resolve("only-for-red"));
        Files.writeString(
                rig.home.resolve("red.yaml"),
                "version: 1\ntools: {execute: {mounts: [{host: only-for-red, at: /data, access: read-write}]}}");
        rig.policy("version: 1\ntenants: {red: {policy: red.yaml}}")
                .flags("--stop-timeout", "2m")
                .env(MetricsToken.VARIABLE, "for-the-host")
                .start(Transport.HTTP);
        anonymous = new Web(HttpClient.newHttpClient(), rig.server().url(), null);
        members.add(new Member(
                "default", "default", Role.OPERATOR, anonymous.as(rig.server().token()), rig.client()));
        for (String tenant : List.of("red", "blue")) {
            works.add(work(join(tenant, "one", Role.USER)));
            join(tenant, "reader", Role.AUDITOR);
            join(tenant, "chief", Role.OPERATOR);
        }
        works.add(work(join("red", "two", Role.USER)));
    }

    @AfterAll
    void stop() throws Exception {
        rig.close();
    }

    private Member join(String tenant, String user, Role role) throws Exception {
        String token = new TokenStore(rig.state, InstantSource.system())
                .create(new Caller(tenant, user), role, Optional.empty(), event -> {})
                .value();
        members.add(
                new Member(tenant, user, role, anonymous.as(token), rig.server().connectAs(token)));
        return member(tenant + "/" + user);
    }

    private Member member(String name) {
        return members.stream()
                .filter(member -> member.toString().equals(name))
                .findFirst()
                .orElseThrow();
    }

    private static JsonNode ok(TestClient client, String tool, Object... pairs) {
        TestClient.Answer answer = client.call(tool, arguments(pairs));
        assertThat(answer.isError()).as(answer.text()).isFalse();
        return answer.structured();
    }

    private static Work work(Member owner) throws InterruptedException {
        String name = "box-of-" + owner.tenant() + "-" + owner.user();
        ok(owner.client(), "execute", "sandbox", name, "code", "KEPT=" + name);
        // This ends a VM's run, so there is usage to show.
        ok(owner.client(), "sandbox", "action", "snapshot", "sandbox", name, "snapshot", name);
        String job = ok(owner.client(), "execute", "sandbox", name, "code", "sleep 999", "background", true)
                .path("job")
                .asText();
        String endpoint =
                owner.web().stream("GET", "/sse", "").await("data: (\\S+)\n").group(1);
        return new Work(owner, name, job, owner.web().newSession(), endpoint);
    }

    private String command(String... words) throws Exception {
        ServerProcess process = ServerProcess.builder(rig.state).command(words);
        String out = process.stdout().awaitEnd();
        assertThat(process.awaitExit()).as(process.stderr().text()).isZero();
        return out.strip();
    }

    private static String act(String action, Work work) {
        return "/api/sandboxes/" + action + "?user=" + work.owner().user() + "&sandbox=" + work.name();
    }

    private static Web logIn(Web web) {
        return web.as(Web.parse(web.send("POST", "/api/login", "")).path("key").asText());
    }

    private static JsonNode status(Work work) {
        return ok(work.owner().client(), "sandbox", "action", "status", "sandbox", work.name());
    }

    @Test
    @Order(1)
    void metricsCountATenantsOwnWorkAndOnlyTheHostsTokenGetsAll() {
        member("red/one")
                .client()
                .call(
                        "execute",
                        arguments("sandbox", works.get(0).name(), "code", "getent hosts chosen-by-the-guest.test"));

        String red = member("red/reader").web().get("/metrics").asString();
        String host = anonymous.as("for-the-host").get("/metrics").asString();

        assertThat(List.of(red, host))
                .allSatisfy(text -> assertThat(text)
                        .contains(
                                "bulkhead_calls_total{outcome=\"ok\",tenant=\"red\",tool=\"execute\"} 5.0",
                                "bulkhead_call_duration_seconds_count{tenant=\"red\",tool=\"sandbox\"} 2",
                                "bulkhead_sandboxes{state=\"running\",tenant=\"red\"} 2.0",
                                "bulkhead_vms{tenant=\"red\"} 2.0",
                                "bulkhead_jobs{tenant=\"red\"} 2.0",
                                "bulkhead_denials_total{of=\"net.lookup\",tenant=\"red\"}")
                        .doesNotContain("box-of", "chosen-by"));
        assertThat(host).contains("bulkhead_vms{tenant=\"blue\"} 1.0", "jvm_memory_used_bytes");
        assertThat(anonymous.as("for-the-host").get("/api/sandboxes").statusCode())
                .isEqualTo(401);
    }

    @Test
    void onEveryRouteNobodySeesOrTouchesWhatIsNotTheirs() throws Exception {
        for (Member member : members) {
            for (Web web : List.of(member.web(), logIn(member.web()))) {
                READING.forEach(
                        path -> assertShowsWhatTheyMaySee(member, web.json(path).toString()));
                assertShowsWhatTheyMaySee(
                        member,
                        web.stream("GET", "/api/events/live", "")
                                .await("data: (.*)\n")
                                .group(1));
                assertThat(web.json("/api/me").path("tenant").asText()).isEqualTo(member.tenant());
                String reach = web.json("/api/reach").toString();
                assertThat(reach.contains("/data"))
                        .as(reach)
                        .isEqualTo(member.tenant().equals("red"));
                assertThat(reach.contains("only-for-red"))
                        .as(reach)
                        .isEqualTo(member.tenant().equals("red") && member.role() != Role.USER);
                if (member.role() == Role.USER) {
                    assertThat(reach + web.json("/api/events")).doesNotContain(rig.home.toString());
                }
                works.forEach(work -> assertConsoleKeepsThemOut(member, web, work));
            }
            assertMetricsAreTheirTenants(member);
            if (member.role() != Role.AUDITOR) {
                String listed = ok(member.client(), "sandbox", "action", "list").toString();
                works.forEach(work ->
                        assertThat(listed.contains(work.name())).as(listed).isEqualTo(member.owns(work)));
            }
            works.stream().filter(work -> !member.owns(work)).forEach(work -> assertMcpKeepsThemOut(member, work));
        }

        for (Work work : works) {
            Web own = work.owner().web();
            assertThat(status(work).path("jobs")).extracting(JsonNode::asText).containsExactly(work.job());
            assertThat(status(work).path("state").asText()).isEqualTo("running");
            assertThat(own.json("/api/sandboxes").path("snapshots")).hasSize(1);
            assertThat(own.send("POST", "/mcp", Wire.ping(1), SESSION, work.session())
                            .statusCode())
                    .isEqualTo(200);
            assertThat(own.send("POST", work.legacyEndpoint(), Wire.ping(1)).statusCode())
                    .isEqualTo(202);
        }
    }

    private void assertShowsWhatTheyMaySee(Member member, String text) {
        for (Work work : works) {
            assertThat(text.contains(work.name()))
                    .as("%s reads of %s in %s", member, work.name(), text)
                    .isEqualTo(member.sees(work));
        }
        assertThat(text).doesNotContain("\"seq\"");
    }

    private static void assertConsoleKeepsThemOut(Member member, Web web, Work work) {
        for (String route : member.sees(work) ? List.<String>of() : List.of("/api/events", "/api/timeline")) {
            Response asked = web.get(route + "?tenant=" + work.owner().tenant() + "&user="
                    + work.owner().user() + "&sandbox=" + work.name());
            assertThat(asked.statusCode()).isIn(200, 403);
            assertThat(asked.asString()).doesNotContain(work.name());
        }
        if (!member.owns(work)) {
            assertThat(web.get("/api/sandbox?sandbox=" + work.name()).statusCode())
                    .isIn(403, 404);
        }
        if (member.role() != Role.OPERATOR || !member.sees(work)) {
            for (String action : List.of("pause", "delete")) {
                assertThat(web.send(
                                        "POST",
                                        act(action, work) + "&tenant="
                                                + work.owner().tenant(),
                                        "")
                                .statusCode())
                        .isEqualTo(member.role() == Role.OPERATOR ? 404 : 403);
            }
        }
    }

    private static void assertMetricsAreTheirTenants(Member member) {
        Response metrics = member.web().get("/metrics");
        assertThat(metrics.statusCode()).isEqualTo(member.role() == Role.USER ? 403 : 200);
        if (member.role() != Role.USER) {
            assertThat(metrics.asString().lines().filter(line -> !line.startsWith("#")))
                    .isNotEmpty()
                    .allMatch(line -> line.contains("tenant=\"" + member.tenant() + "\""));
        }
    }

    private static void assertMcpKeepsThemOut(Member member, Work work) {
        Web web = member.web();
        assertThat(List.of(
                        web.send("POST", "/mcp", Wire.ping(1), SESSION, work.session()),
                        web.send("GET", "/mcp", "", SESSION, work.session()),
                        web.send("DELETE", "/mcp", "", SESSION, work.session()),
                        web.send("POST", work.legacyEndpoint(), Wire.ping(1))))
                .allMatch(response -> response.statusCode() == (member.role() == Role.AUDITOR ? 403 : 404));
        if (member.role() == Role.AUDITOR) {
            assertThat(web.send("POST", "/mcp", Wire.initialize("2025-11-25")).asString())
                    .contains("may not call tools");
            assertThat(web.get("/sse").statusCode()).isEqualTo(403);
        }
    }

    // It comes after the walk, since it puts the names of others' sandboxes in each member's own events.
    @Test
    @Order(Integer.MAX_VALUE - 2)
    void noToolReachesAnothersSandboxJobOrSnapshotNotEvenForAnOperator() {
        for (Member member :
                members.stream().filter(each -> each.role() != Role.AUDITOR).toList()) {
            for (Work work : works.stream().filter(each -> !member.owns(each)).toList()) {
                List<TestClient.Answer> answers = new ArrayList<>();
                for (String action : List.of("wait", "kill")) {
                    answers.add(member.client().call("job", arguments("id", work.job(), "action", action)));
                }
                for (List<String> more : List.of(
                        List.of("status"),
                        List.of("pause"),
                        List.of("resume"),
                        List.of("delete"),
                        List.of("fork", "to", "copy"),
                        List.of("snapshot", "snapshot", "copy"),
                        List.of("restore", "snapshot", work.name()),
                        List.of("delete_snapshot", "snapshot", work.name()))) {
                    Map<String, Object> given =
                            arguments(more.subList(1, more.size()).toArray());
                    given.putAll(Map.of("action", more.get(0), "sandbox", work.name()));
                    answers.add(member.client().call("sandbox", given));
                }
                assertThat(answers)
                        .allSatisfy(answer -> assertThat(
                                        answer.structured().path("error").asText())
                                .as(answer.text())
                                .isEqualTo("not_found"));
            }
        }
        works.forEach(work -> assertThat(status(work).path("jobs")).hasSize(1));
    }

    @Test
    void withoutACredentialThereIsOnlyThePageAndTheProbes() {
        Stream.concat(READING.stream(), Stream.of("/", "/metrics", "/api/me", "/api/reach", "/api/events/live"))
                .forEach(path ->
                        assertThat(anonymous.get(path).statusCode()).as(path).isEqualTo(401));
        assertThat(anonymous.open("GET", "/console/../api/me", "").statusCode()).isEqualTo(401);
        Stream.of("/api/login", "/api/logout", act("pause", works.get(0)), act("delete", works.get(0)))
                .forEach(path -> assertThat(anonymous.send("POST", path, "").statusCode())
                        .as(path)
                        .isEqualTo(401));

        assertThat(anonymous.get("/console/main.js").header("Content-Security-Policy"))
                .contains("default-src 'none'")
                .doesNotContain("unsafe");
        assertThat(anonymous.get("/console/Asset.class").statusCode()).isEqualTo(404);
        assertThat(anonymous.json("/health")).hasToString("{\"status\":\"UP\"}");
    }

    @Test
    void aLogInOpensOnlyTheConsoleFromItsOwnPageAndEndsWithItsStream() throws Exception {
        Web console = logIn(member("red/chief").web());
        Transcript live = console.stream("GET", "/api/events/live", "");

        assertThat(console.send("POST", "/mcp", Wire.initialize("2025-11-25")).statusCode())
                .isEqualTo(401);
        assertThat(console.open("GET", "/api/../metrics", "").statusCode()).isEqualTo(401);
        assertThat(console.send("POST", "/api/login", "").statusCode()).isEqualTo(403);
        assertThat(console.send("POST", act("delete", works.get(0)), "", "Origin", "http://127.0.0.1:1")
                        .statusCode())
                .isEqualTo(403);
        assertThat(console.get("/api/usage?span=year").asString()).contains("day, week or month");
        assertThat(console.send("POST", "/api/sandboxes/pause?user=one&sandbox=..", "")
                        .statusCode())
                .isEqualTo(400);

        console.send("POST", "/api/logout", "");
        live.awaitEnd();
        assertThat(console.get("/api/me").statusCode()).isEqualTo(401);
    }

    @Test
    void aTokensLifeAndItsUseAfterwardsAreInItsTenantsEventsWithoutIt() throws Exception {
        Transcript live = member("blue/reader").web().stream("GET", "/api/events/live", "");
        String token = command("token", "create", "--tenant", "blue", "--user", "leaver");
        assertThat(anonymous.as(token).json("/api/me").path("role").asText()).isEqualTo("user");

        command("token", "revoke", token);
        assertThat(anonymous.as(token).get("/sse").statusCode()).isEqualTo(401);

        live.await("(?s)\"action\":\"created\".*\"action\":\"revoked\".*\"route\":\"/sse\",\"reason\":\"revoked\"");
        assertThat(member("red/reader").web().json("/api/events").toString()).doesNotContain("leaver");
        for (Path file : Rig.files(rig.state.resolve("audit"), 1)) {
            assertThat(new String(Files.readAllBytes(file), UTF_8))
                    .doesNotContain(token.substring(token.length() - 43));
        }
    }

    @Test
    @Order(Integer.MAX_VALUE - 1)
    void theServerIsNotReadyWhileItsAuditLogCannotBeWritten() throws Exception {
        Path log = rig.state.resolve("audit");
        Path aside = rig.home.resolve("aside");
        assertThat(anonymous.get("/ready").statusCode()).isEqualTo(200);

        // A link to a device stops root too.
        Files.move(log, aside);
        Rig.eventually("the link is in place", () -> replaceWithLink(log));
        Rig.eventually("not ready", () -> anonymous.get("/ready").statusCode() == 503);
        assertThat(anonymous.get("/ready").asString()).isEqualTo("{\"status\":\"DOWN\"}");
        assertThat(anonymous.get("/health").statusCode()).isEqualTo(200);
        assertThat(rig.refused("sandbox", "action", "list"))
                .contains("audit log", "STATE/audit")
                .doesNotContain(rig.home.toString());

        Files.move(Files.createSymbolicLink(rig.home.resolve("link"), aside), log, StandardCopyOption.ATOMIC_MOVE);
        Rig.eventually("ready", () -> anonymous.get("/ready").statusCode() == 200);
    }

    /** The server may make the folder again first. */
    private static boolean replaceWithLink(Path log) {
        try {
            Folders.delete(log);
            Files.createSymbolicLink(log, Path.of("/dev/null"));
            return true;
        } catch (IOException e) {
            return false;
        }
    }

    @Test
    @Order(Integer.MAX_VALUE)
    void sigtermLetsACallFinishAndItsVariableAndAJobOutliveTheServer() throws Exception {
        Work work = works.get(0);
        CompletableFuture<JsonNode> call = Rig.meanwhile(() -> ok(
                work.owner().client(),
                "execute",
                "sandbox",
                work.name(),
                "code",
                "touch /data/begun; sleep 1; LAST=set; echo done"));
        Rig.eventually("the call has begun", () -> Files.exists(mounted.resolve("begun")));

        rig.stop();
        assertThat(call.get().path("stdout").asText()).isEqualTo("done\n");
        assertThat(rig.server().awaitExit()).isEqualTo(143);
        rig.start(Transport.HTTP);

        TestClient again = rig.server().connectAs(work.owner().web().token());
        assertThat(ok(again, "execute", "sandbox", work.name(), "code", "echo $KEPT $LAST")
                        .path("stdout")
                        .asText())
                .isEqualTo(work.name() + " set\n");
        assertThat(ok(again, "sandbox", "action", "status", "sandbox", work.name())
                        .path("jobs"))
                .hasSize(1);
    }
}
