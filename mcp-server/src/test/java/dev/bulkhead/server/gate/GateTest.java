package dev.bulkhead.server.gate;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bulkhead.policy.loader.PolicyLoader;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.sandbox.store.Owner;
import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import dev.bulkhead.runtime.sandbox.store.SandboxName;
import dev.bulkhead.server.cli.common.ServerFactory;
import dev.bulkhead.server.protocol.Caller;
import dev.bulkhead.server.protocol.ToolCall;
import dev.bulkhead.server.support.AuditLines;
import dev.bulkhead.server.tools.Tools;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The gate, through a door that is no MCP tool: a download, which stands for read_file. */
class GateTest {
    private static final Owner OWNER = new Owner("red", "one");
    private static final String SECRET = "a-value-that-nobody-may-see";

    @TempDir
    Path home;

    private final List<String> progress = new ArrayList<>();
    private Tools tools;
    private int runs;

    private final class Download implements Door<String> {
        private final Threads.Step<String> content;

        Download(Threads.Step<String> content) {
            this.content = content;
        }

        @Override
        public Optional<SandboxAddress> sandbox(GatedCall call) {
            return Optional.of(new SandboxAddress(OWNER, new SandboxName("box")));
        }

        @Override
        public String run(GatedCall call) throws IOException, InterruptedException {
            runs++;
            String text = content.run();
            call.progress().accept("read " + text);
            return call.redaction().apply(text);
        }

        @Override
        public CallOutcome outcome(String result) {
            return new CallOutcome(false, Map.of(), result);
        }
    }

    private void start(String policy) throws IOException {
        Path file = Files.writeString(home.resolve("policy.yaml"), "version: 1\n" + policy);
        tools = Tools.lasting(ServerFactory.sandboxes(PolicyLoader.load(file), home.resolve("state")));
    }

    @AfterEach
    void stop() {
        tools.close();
    }

    private String pass(String tool, Optional<Approval> approval, Threads.Step<String> content)
            throws InterruptedException {
        return tools.gate()
                .pass(
                        new GateRequest(
                                OWNER, tool, Map.of("path", "/notes"), approval, Optional.empty(), progress::add),
                        new Download(content));
    }

    private String download(Threads.Step<String> content) throws InterruptedException {
        return pass("read_file", Optional.empty(), content);
    }

    private List<String> recorded(String... fields) {
        return AuditLines.in(home.resolve("state")).with("user", "one").show(fields);
    }

    @Test
    void aCallIsRecordedAsItsCallersCallOfTheToolThatItStandsFor() throws Exception {
        start("");

        assertThat(download(() -> "text")).isEqualTo("text");

        assertThat(recorded("type", "tenant", "sandbox", "tool", "path", "outcome", "content"))
                .containsExactly("call.start red box read_file /notes", "call.end red box read_file ok");
    }

    @ParameterizedTest
    @ValueSource(strings = {"read_file", "no_such_tool"})
    void aDoorIsRefusedIfItsToolIsOff(String tool) throws Exception {
        start("tools: {read_file: {enabled: false}}");

        assertThatThrownBy(() -> pass(tool, Optional.of(Approval.GRANTED), () -> "text"))
                .hasMessageContaining(tool + ", which the policy does not offer");

        assertThat(runs).isZero();
        assertThat(recorded("type", "error")).containsExactly("call.start", "call.end denied");
        assertThat(pass("write_file", Optional.empty(), () -> "text")).isEqualTo("text");
    }

    @Test
    void aToolThatNeedsApprovalOpensOnlyADoorThatAskedAndGotIt() throws Exception {
        start("tools: {read_file: {approve: true}}");

        assertThatThrownBy(() -> download(() -> "text")).hasMessageContainingAll("approve: true", "cannot be asked");
        assertThatThrownBy(() -> pass("read_file", Optional.of(Approval.DECLINED), () -> "text"))
                .hasMessageContaining("did not approve");

        assertThat(runs).isZero();
        assertThat(pass("read_file", Optional.of(Approval.GRANTED), () -> "text"))
                .isEqualTo("text");
    }

    @Test
    void doorsAndToolsShareTheTenantsRate() throws Exception {
        start("quotas: {calls-per-minute: 1}");
        Caller caller = new Caller("red", "two");

        download(() -> "text");

        assertThat(tools.tools(caller)
                        .get(0)
                        .call(new ToolCall(caller, Map.of(), step -> {}))
                        .text())
                .contains("quotas.calls-per-minute");
        assertThatThrownBy(() -> download(() -> "text")).hasMessageContaining("quotas.calls-per-minute");
        assertThat(runs).isOne();
    }

    @Test
    void noSecretAndNoFolderOfTheHostComesBack() throws Exception {
        Files.writeString(home.resolve("key"), SECRET);
        start("secrets: {KEY: {from-file: key, hosts: [api.example.org]}}\n"
                + "tools: {execute: {secrets: [KEY], egress: {allow: [api.example.org]}}}");

        assertThat(download(() -> "is " + SECRET)).startsWith("is ").doesNotContain(SECRET);
        assertThat(progress).singleElement().asString().startsWith("read is ").doesNotContain(SECRET);
        assertThatThrownBy(() -> download(() -> {
                    throw new IOException(home.resolve("state/file") + " holds " + SECRET);
                }))
                .isInstanceOf(Fault.class)
                .hasNoCause()
                .hasMessageContaining("STATE/file")
                .hasMessageNotContainingAny(SECRET, home.toString());
    }

    @Test
    void aCancelledCallIsRecordedAsSuch() throws Exception {
        start("");

        assertThatThrownBy(() -> download(() -> {
                    throw new InterruptedException();
                }))
                .isInstanceOf(InterruptedException.class);

        assertThat(recorded("type", "outcome")).containsExactly("call.start", "call.end cancelled");
    }
}
