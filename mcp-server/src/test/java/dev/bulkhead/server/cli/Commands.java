package dev.bulkhead.server.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.bulkhead.policy.loader.PolicyLoader;
import dev.bulkhead.runtime.audit.AuditEvent;
import dev.bulkhead.runtime.audit.AuditLog;
import dev.bulkhead.runtime.audit.AuditScope;
import dev.bulkhead.runtime.audit.EventType;
import dev.bulkhead.server.cli.common.ServerFactory;
import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.Rig.Ran;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Path;
import java.util.stream.Stream;

/** Runs command lines in this process, on one state folder. */
public record Commands(Path state) {
    public Ran run(String... words) {
        StringWriter out = new StringWriter();
        StringWriter err = new StringWriter();
        int exitCode = Main.commandLine(new ServerFactory())
                .setOut(new PrintWriter(out))
                .setErr(new PrintWriter(err))
                .execute(Stream.concat(Stream.of(words), Stream.of("--state-dir", state.toString()))
                        .toArray(String[]::new));
        return new Ran(exitCode, out.toString(), err.toString());
    }

    public String out(String... words) {
        Ran ran = run(words);
        assertThat(ran.exitCode()).as(ran.err()).isZero();
        return ran.out();
    }

    public JsonNode json(String... words) throws IOException {
        return new ObjectMapper()
                .readTree(
                        out(Stream.concat(Stream.of(words), Stream.of("--json")).toArray(String[]::new)));
    }

    public String refused(String... words) {
        Ran ran = run(words);
        assertThat(ran.exitCode()).as(ran.out()).isNotZero();
        return ran.out() + ran.err();
    }

    public void record(AuditEvent... events) {
        try (AuditLog log = new AuditLog(state, PolicyLoader.builtIn().operations()::audit)) {
            Stream.of(events).forEach(log::record);
        }
    }

    public static AuditEvent event(EventType type, AuditScope scope, Object... data) {
        return new AuditEvent(type, scope, Rig.arguments(data));
    }
}
