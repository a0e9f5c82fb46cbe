package dev.bulkhead.server.tools;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.fixtures.TestCa;
import dev.bulkhead.runtime.fixtures.WebFixture;
import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.SharedRig;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;

class SudoIT extends SharedRig {
    private static final String SECRET = "sudo-secret-5f1c9a7e";

    private WebFixture api;
    private Path project;

    private void allowSudo(boolean sudo) throws IOException {
        rig.policy("""
                network: {hosts: {api.test: 127.0.0.1, other.test: 127.0.0.1}, extra-ca: ca.pem}
                secrets: {TOKEN: {from-env: MY_TOKEN, hosts: ["api.test:%2$d"]}}
                tools:
                  execute:
                    sudo: %1$s
                    mounts:
                      - {host: project, at: /src, access: read-write, hide: [.env]}
                      - {host: docs, at: /docs}
                    secrets: [TOKEN]
                    egress: {allow: ["api.test:%2$d"]}
                """.formatted(sudo, api.port()));
    }

    @Override
    protected void configure() throws Exception {
        TestCa ca = new TestCa();
        api = WebFixture.https(ca, "api.test", "other.test");
        Files.writeString(rig.home.resolve("ca.pem"), ca.pem());
        Files.writeString(Files.createDirectory(rig.home.resolve("docs")).resolve("guide"), "read me");
        project = Files.createDirectory(rig.home.resolve("project"));
        Files.writeString(project.resolve(".env"), "hidden");
        Files.createDirectories(project.resolve(".git/hooks"));
        Files.writeString(project.resolve(".git/config"), "the host's");
        rig.env("MY_TOKEN", SECRET);
        allowSudo(true);
    }

    @AfterAll
    void stopFixture() {
        api.close();
    }

    @Test
    void theUsualFormsWork() {
        assertThat(rig.out("""
                export MINE=1
                id -un; sudo id -un; sudo -u nobody id -un; /usr/bin/sudo -n -g adm id -gn
                sudo sh -c 'echo "[$MINE]" $HOME $SUDO_USER'; sudo -E sh -c 'echo $MINE $HOME'; sudo A=2 printenv A
                sudo -i echo '$PWD' 'a;b'; echo 'id -u' | sudo -s
                echo line | sudo tee /etc/made >/dev/null; stat -c %U /etc/made
                sudo sh -c 'echo shared >file'; echo more >>file; cat file
                sudo sh -c 'exit 3'; echo $?; sudo none 2>&1; sudo -u none id 2>&1; sudo -v
                """).lines())
                .containsExactly(
                        "sandbox",
                        "root",
                        "nobody",
                        "adm",
                        "[] /root sandbox",
                        "1 /home/sandbox",
                        "2",
                        "/root a;b",
                        "0",
                        "root",
                        "shared",
                        "more",
                        "3",
                        "sudo: none: command not found",
                        "sudo: unknown user none");
        assertThat(rig.ok("execute", "code", "sudo sleep 600", "timeout_seconds", 1)
                        .path("timed_out")
                        .asBoolean())
                .isTrue();
        assertThat(rig.out("pgrep -c sleep; true")).isEqualTo("0");
    }

    @Test
    void rootHasNoMoreOfTheHostThanTheUser() throws IOException {
        String attempts = """
                cat /src/.env
                echo x >/src/.env
                echo x >/src/.git/config
                echo x >/src/.git/hooks/pre-commit
                mv /src/.git /src/moved
                mount -o remount,bind,rw /docs; echo x >/docs/guide
                mknod /src/device c 1 3
                curl -sk https://other.test:%d
                echo x >/src/plain; chmod 4755 /src/plain; true
                """.formatted(api.port());
        assertThat(rig.out(
                        "while read -r c; do sudo bash -c \"$c\" &>/dev/null && echo \"$c\"; done; true",
                        "stdin",
                        attempts))
                .isEqualTo("echo x >/src/plain; chmod 4755 /src/plain; true");
        assertThat((int) Files.getAttribute(project.resolve("plain"), "unix:mode") & 06000)
                .isZero();
        assertThat(project.resolve(".env")).hasContent("hidden");
        assertThat(project.resolve(".git/config")).hasContent("the host's");
        assertThat(rig.home.resolve("docs/guide")).hasContent("read me");
        assertThat(api.received()).isEmpty();

        String seen = rig.out(
                "sudo bash -c 'curl -sS -H \"Authorization: $TOKEN\" https://api.test:" + api.port()
                        + "/echo; cat /proc/[0-9]*/environ /run/bulkhead/*.* 2>/dev/null | tr \\\\0 \\\\n | grep -a TOKEN' | rev");
        assertThat(api.last().header("Authorization")).isEqualTo(SECRET);
        assertThat(new StringBuilder(seen).reverse().toString())
                .contains("GET /echo", "TOKEN=")
                .doesNotContain(SECRET);
    }

    @Test
    void takingItAwayLeavesNoWayBackAndTheRefusalNamesTheKey() throws IOException {
        rig.out("sudo install -m 4755 /usr/bin/id /opt/id; echo kept >file");
        allowSudo(false);
        try {
            Rig.eventually(
                    "the policy is loaded",
                    () -> !rig.client().tools().toString().contains("can use sudo"));
            assertThat(rig.execute("cat file; /opt/id; sudo id").text())
                    .contains("kept", "/opt/id: No such file", "tools.execute.sudo: true", "no longer allows sudo");
        } finally {
            allowSudo(true);
            Rig.eventually(
                    "the policy is loaded",
                    () -> rig.client().tools().toString().contains("can use sudo"));
        }
        assertThat(rig.out("sudo id -u")).isEqualTo("0");
    }
}
