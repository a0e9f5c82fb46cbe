package dev.bulkhead.policy.templates;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bulkhead.policy.Policies;
import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.loader.PolicyLoader;
import dev.bulkhead.policy.values.ToolName;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TemplateLoaderTest {
    @TempDir
    private Path folder;

    private Path write(String name, String text) throws IOException {
        Files.createDirectories(folder.resolve("sub"));
        return Files.writeString(folder.resolve(name), text);
    }

    @Test
    void aPolicyNamesEveryFileThatItsTemplatesDependOn() throws IOException {
        Path lower = write("sub/lower.yaml", "{image-archive: image.tar, files: [{at: /opt/a, host: ../data}]}");
        Path upper = write("upper.yaml", "from: sub/lower.yaml");
        Path file =
                write("policy.yaml", "{defaults: {template: data-science}, tools: {execute: {template: upper.yaml}}}");
        Policy policy = PolicyLoader.load(file);

        assertThat(policy.namedFiles())
                .containsExactlyInAnyOrder(file, upper, lower, folder.resolve("data"), folder.resolve("sub/image.tar"));
        assertThat(policy.tool(ToolName.READ_FILE).template()).isEqualTo("data-science");
        assertThat(policy.tool(ToolName.INSTALL_PACKAGE).template()).isEqualTo(upper.toString());
    }

    @Test
    void aPolicyDoesNotLoadWithATemplateThatCannotBeUsed() throws IOException {
        Path policy = write("policy.yaml", "defaults: {template: a.yaml}");
        assertThatThrownBy(() -> PolicyLoader.load(policy)).hasMessageContaining("a.yaml: no such template file");
        write("a.yaml", "from: b.yaml");
        write("b.yaml", "from: a.yaml");
        assertThatThrownBy(() -> PolicyLoader.load(policy)).hasMessageContaining("form a circle");
        write("b.yaml", "from: base\nsetpu: []");
        assertThatThrownBy(() -> PolicyLoader.load(policy)).hasMessageContainingAll("b.yaml:2:", "'setup'");
        assertThatThrownBy(() -> Policies.load("tools: {install_package: {template: base}}"))
                .hasMessageContaining("the template of execute");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            {from: base, %: [a]}                      | setup            | debian              | has one base
            debian: %                                 | trixie           | bookworm            | code name
            image: %                                  | python:3         | Python:3            | in lower case
            image: %                                  | localhost/a/b    | http://a/python     | [HOST/]NAME
            image: %                                  | a.test:5000/b    | me:pass@a.test/b    | login-from-env
            {%: a.test/b, login-from-env: LOGIN}      | image            | image-archive       | goes with 'image'
            pip: ['%']                                | pandas[all]>=2,<3 | --pre              | is not a package
            npm: ['%']                                | @types/node@^20  | https://a.test/b    | is not a package
            files: [{at: %, text: a}]                 | /opt/a           | /opt/../workspace/a | a VM has its own
            files: [{at: /a, text: a, %: '644'}]      | mode             | host                | one of 'host' and 'text'
            files: [{at: /a, text: a, mode: %}]       | 0755             | 4755                | three octal digits
            environment: {%: a}                       | A_1              | A=B                 | only letters
            version: %                                | 1                | 2                   | from 1 to 1
            """)
    void aMistakeIsRefusedWithItsReasonAndItsTwinLoads(String form, String good, String bad, String reason) {
        assertThat(TemplateLoader.parse(form.replace("%", good).getBytes(UTF_8), "/t.yaml")
                        .reference())
                .isEqualTo("/t.yaml");
        assertThatThrownBy(() -> TemplateLoader.parse(form.replace("%", bad).getBytes(UTF_8), "/t.yaml"))
                .hasMessageContainingAll("/t.yaml:1:", reason)
                .hasMessageNotContaining("pass@");
    }
}
