package dev.bulkhead.server.state;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.fixtures.FixturePackage;
import dev.bulkhead.runtime.fixtures.PipRegistry;
import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.Transport;

/** A day's work that leaves one of each thing in a state folder. It uses only what the first release offered. */
record StoredWork(String token, String revokedToken, String job) {
    /** Nothing expires, so that a stored copy stays usable. */
    static final String POLICY = """
            defaults: {limits: {memory: 256MiB}}
            tools: {install_package: {limits: {memory: 256MiB}}}
            lifecycle: {expire-after: 3650d}
            """;

    /** Starts the rig's server, and stops it again. */
    static StoredWork make(Rig rig) throws Exception {
        try (PipRegistry pip = new PipRegistry()) {
            pip.add(FixturePackage.of("kept", "1.0").program("kept-tool"));
            rig.policy(POLICY + "packages: {pip: {registry: \"%s\"}}".formatted(pip.url()))
                    .start(Transport.HTTP);
            String token = newToken(rig);
            String revoked = newToken(rig);
            assertThat(rig.command("token", "revoke", revoked).exitCode()).isZero();
            rig.useToken(token);

            rig.finish(rig.call("install_package", "packages", "kept", "sandbox", "work"));
            rig.out(
                    "mkdir d; echo text >d/file; ln -s d/file link; echo temporary >/tmp/file; X=41",
                    "sandbox",
                    "work");
            rig.ok("sandbox", "action", "snapshot", "snapshot", "saved", "sandbox", "work");
            String job = rig.execute("read -r line; echo got $line", "background", true, "sandbox", "work")
                    .structured()
                    .path("job")
                    .asText();
            rig.stop();
            rig.policy(POLICY);
            return new StoredWork(token, revoked, job);
        }
    }

    private static String newToken(Rig rig) throws Exception {
        Rig.Ran made = rig.command("token", "create", "--tenant", "red", "--user", "one", "--expires", "never");
        assertThat(made.exitCode()).as(made.err()).isZero();
        return made.out().strip();
    }
}
