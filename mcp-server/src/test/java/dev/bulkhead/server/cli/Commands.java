package dev.bulkhead.server.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.bulkhead.policy.PolicyLoader;
import dev.bulkhead.runtime.audit.AuditLog;
import dev.bulkhead.runtime.audit.Event;
import dev.bulkhead.runtime.audit.EventType;
import dev.bulkhead.runtime.audit.Scope;
import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.Rig.Ran;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Path;
import java.util.stream.Stream;

/** Runs command lines in this process, on one state folder. */
record Commands(Path state) {
    Ran run(String... words) {
        StringWriter out = new StringWriter();
        StringWriter err = new StringWriter();
        int exitCode = Main.commandLine(new Wiring())
                .setOut(new PrintWriter(out))
                .setErr(new PrintWriter(err))
                .execute(Stream.concat(Stream.of(words), Stream.of("--state-dir", state.toString()))
                        .toArray(String[]::new));
        return new Ran(exitCode, out.toString(), err.toString());
    }

    String out(String... words) {
        Ran ran = run(words);
        assertThat(ran.exitCode()).as(ran.err()).isZero();
        return ran.out();
    }

    JsonNode json(String... words) throws IOException {
        return new ObjectMapper()
                .readTree(
                        out(Stream.concat(Stream.of(words), Stream.of("--json")).toArray(String[]::new)));
    }

    String refused(String... words) {
        Ran ran = run(words);
        assertThat(ran.exitCode()).as(ran.out()).isNotZero();
        return ran.out() + ran.err();
    }

    void record(Event... events) {
        try (AuditLog log = new AuditLog(state, PolicyLoader.builtIn().operations()::audit)) {
            Stream.of(events).forEach(log::record);
        }
    }

    static Event event(EventType type, Scope scope, Object... data) {
        return new Event(type, scope, Rig.arguments(data));
    }
}
