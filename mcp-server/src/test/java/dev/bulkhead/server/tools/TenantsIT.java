package dev.bulkhead.server.tools;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.fixtures.TcpFixture;
import dev.bulkhead.server.auth.Role;
import dev.bulkhead.server.auth.TokenStore;
import dev.bulkhead.server.protocol.Caller;
import dev.bulkhead.server.support.AuditLines;
import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.ServerProcess;
import dev.bulkhead.server.support.StatelessClient;
import dev.bulkhead.server.support.TestClient;
import dev.bulkhead.server.support.TestClient.Answer;
import dev.bulkhead.server.support.Transport;
import java.nio.file.Files;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/** Tenants' policies and quotas, and changes to them, on one running server. Each test has its own tenant. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class TenantsIT {
    private static final String TENANTS = """
            tenants:
              red: {policy: red.yaml}
              careful: {policy: careful.yaml}
              few: {quotas: {sandboxes: 2, memory: 1GiB}}
              small: {quotas: {disk: 40MiB}}
              slow: {quotas: {calls-per-minute: 2}}
            """;

    private Rig rig;
    private TcpFixture database;
    private final List<TestClient> clients = new ArrayList<>();

    @BeforeAll
    void start() throws Exception {
        rig = new Rig();
        database = TcpFixture.echo("ready\n");
        Files.writeString(Files.createDirectory(rig.home.resolve("data")).resolve("a"), "mounted");
        Files.writeString(rig.home.resolve("red.yaml"), """
                network: {hosts: {db.test: 127.0.0.1}}
                tools:
                  execute:
                    mounts: [{host: data, at: /data, access: read-write}]
                    egress: {allow: ["db.test:%d"]}
                """.formatted(database.port()));
        Files.writeString(rig.home.resolve("careful.yaml"), "tools: {write_file: {approve: true}}");
        rig.policy(TENANTS).start(Transport.HTTP);
    }

    @AfterAll
    void stop() throws Exception {
        clients.forEach(TestClient::close);
        database.close();
        rig.close();
    }

    private TestClient connect(String tenant, String user, Predicate<String> person) throws Exception {
        String token = new TokenStore(rig.state, InstantSource.system())
                .create(new Caller(tenant, user), Role.USER, Optional.empty(), event -> {})
                .value();
        clients.add(StatelessClient.overHttp(rig.server().url(), token, person));
        return clients.get(clients.size() - 1);
    }

    private static Answer call(TestClient client, String tool, Object... pairs) {
        return client.call(tool, Rig.arguments(pairs));
    }

    private static String execute(TestClient client, String sandbox, String code) {
        return call(client, "execute", "sandbox", sandbox, "code", code).text();
    }

    @Test
    void whatAChangedPolicyTakesAwayEndsForARunningVmAndABadOneChangesNothing() throws Exception {
        TestClient red = connect("red", "one", null);
        assertThat(red.tools().toString()).contains("db.test", "/data");
        assertThat(rig.client().tools().toString()).doesNotContain("db.test", "/data");
        rig.out("true");
        long otherTenantsVm = rig.vm("default", "execute").pid();
        assertThat(execute(red, "s", "KEPT=yes; cat /data/a")).contains("mounted");
        String job = call(red, "execute", "sandbox", "s", "background", true, "code", """
                exec 5<>/dev/tcp/db.test/%d 6>>/data/log; read -ru5; touch connected
                cat <&5; read -r; echo late >&6 || echo cannot write
                """.formatted(database.port()))
                .structured()
                .path("job")
                .asText();
        execute(red, "s", "until test -e connected; do sleep 0.05; done");

        Files.writeString(rig.home.resolve("red.yaml"), "tools: {execute: {egres: {}}}");
        rig.server().stderr().await("rejected, and the old one stays: .*red.yaml.*egres", ServerProcess.PATIENCE);
        assertThat(execute(red, "s", "cat /data/a")).contains("mounted");

        CountDownLatch told = new CountDownLatch(1);
        red.onToolsChanged(told::countDown);
        Files.writeString(rig.home.resolve("red.yaml"), "tools: {read_file: {enabled: false}}");
        assertThat(told.await(ServerProcess.PATIENCE.toSeconds(), TimeUnit.SECONDS))
                .isTrue();
        assertThat(red.tools())
                .extracting(tool -> tool.path("name").asText())
                .contains("execute")
                .doesNotContain("read_file");
        assertThat(execute(red, "s", "echo $KEPT; cat /data/a; : </dev/tcp/db.test/" + database.port()))
                .contains("yes", "changed the policy", "Blocked")
                .doesNotContain("mounted");
        StringBuilder output = new StringBuilder();
        Answer answer = call(red, "job", "id", job, "action", "input", "input", "go\n");
        for (output.append(answer.text()); answer.structured().has("job"); output.append(answer.text())) {
            answer = call(red, "job", "id", job);
        }
        assertThat(output).contains("cannot write");
        assertThat(rig.home.resolve("data/log")).isEmptyFile();
        assertThat(rig.vm("default", "execute").pid()).isEqualTo(otherTenantsVm);
        assertThat(AuditLines.in(rig.state).with("type", "policy").show("action", "tenant"))
                .containsSubsequence("loaded red", "rejected", "reloaded red");
    }

    @Test
    void aTenantsUsersShareItsSandboxesAndMemory() throws Exception {
        TestClient one = connect("few", "one", null);
        TestClient two = connect("few", "two", null);
        String job = call(one, "execute", "sandbox", "a", "code", "sleep 600", "background", true)
                .structured()
                .path("job")
                .asText();
        assertThat(execute(two, "a", "true")).contains("1GiB in all (quotas.memory)");
        assertThat(execute(two, "b", "true")).contains("2 sandboxes in all (quotas.sandboxes)");
        assertThat(call(two, "job", "id", job, "action", "kill").text()).contains("no job with that id");
        call(one, "job", "id", job, "action", "kill");
        assertThat(execute(two, "a", "echo room")).startsWith("room");
        assertThat(call(one, "sandbox", "action", "status", "sandbox", "a").text())
                .contains("paused");
    }

    @Test
    void theDiskQuotaCoversEverySandboxAndDeletingMakesRoom() throws Exception {
        TestClient client = connect("small", "one", null);
        assertThat(execute(client, "a", "truncate -s 25M big")).contains("exit code 0");
        assertThat(execute(client, "b", "truncate -s 25M big")).contains("No space left", "40MiB in all (quotas.disk)");
        assertThat(call(client, "sandbox", "action", "snapshot", "sandbox", "a", "snapshot", "s")
                        .text())
                .contains("quotas.disk");
        call(client, "sandbox", "action", "delete", "sandbox", "a");
        assertThat(execute(client, "b", "truncate -s 25M big")).contains("exit code 0");
    }

    @Test
    void callsOverTheRateAreRefusedUntilTheQuotaIsRaised() throws Exception {
        TestClient client = connect("slow", "one", null);
        List<String> answers = Stream.generate(
                        () -> call(client, "sandbox", "action", "list").text())
                .limit(4)
                .toList();
        assertThat(answers.subList(0, 2)).allMatch(text -> text.startsWith("No sandboxes"));
        assertThat(answers.subList(2, 4)).anyMatch(text -> text.contains("2 calls a minute (quotas.calls-per-minute)"));
        rig.ok("sandbox", "action", "list");
        rig.policy(TENANTS.replace("calls-per-minute: 2", "") + "audit: {include: [output]}");
        Rig.eventually(
                "output is recorded",
                () -> !call(client, "sandbox", "action", "list").isError()
                        && AuditLines.in(rig.state)
                                .with("tenant", "slow")
                                .show("output")
                                .toString()
                                .contains("No sandboxes"));
    }

    @Test
    void aCallThatNeedsApprovalRunsOnlyIfThePersonGivesIt() throws Exception {
        TestClient asking = connect(
                "careful", "one", question -> question.contains("write_file") && question.contains("path: good"));
        assertThat(call(asking, "write_file", "path", "bad", "content", "x").text())
                .contains("did not approve");
        assertThat(call(connect("careful", "one", null), "write_file", "path", "good", "content", "x")
                        .text())
                .contains("cannot ask");
        assertThat(call(asking, "sandbox", "action", "list").text()).startsWith("No sandboxes");
        assertThat(call(asking, "write_file", "path", "good", "content", "x").text())
                .startsWith("Wrote 1 bytes");
        assertThat(AuditLines.in(rig.state)
                        .with("tenant", "careful")
                        .with("type", "call.start")
                        .with("tool", "write_file")
                        .show("path", "approval"))
                .containsExactly("bad declined", "good unavailable", "good granted");
    }
}
