package dev.bulkhead.server.projects;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.policy.loader.PolicyLoader;
import dev.bulkhead.runtime.fixtures.FixturePackage;
import dev.bulkhead.runtime.fixtures.PipRegistry;
import dev.bulkhead.server.support.Rig;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/** The steps of {@link RealProjects}, on a project of three files whose one dependency comes from a fixture. */
class CodingAgentIT {
    @Test
    void anAgentInstallsTestsEditsAndHasItsChangeApplied() throws Exception {
        try (PipRegistry registry = new PipRegistry();
                Rig rig = new Rig()) {
            registry.add(FixturePackage.of("rates", "1.0").file("vat.py", "PERCENT = 20\n"));
            Path project = Files.createDirectory(rig.home.resolve("project"));
            Files.writeString(project.resolve(".gitignore"), "/lib\n__pycache__\n");
            Files.writeString(
                    project.resolve("price.py"),
                    "import vat\r\n\r\ndef gross(net):\r\n    return net + net * vat.PERCENT // 100\r\n");
            Files.writeString(
                    project.resolve("check.py"),
                    "import price\nassert price.gross(10) == 12, 'FAIL'\nprint('passed')\n");
            Path policy = Files.writeString(
                    rig.home.resolve("policy.yaml"),
                    PolicyLoader.shippedText("coding-agent") + "packages: {pip: {registry: '" + registry.url()
                            + "'}}\n");

            AgentSession.Effort effort = new AgentSession(rig, project, policy.toString())
                    .fix(
                            new PlantedBug("price.py", "net + net", "net - net"),
                            "uv pip install -q --target lib rates",
                            "PYTHONPATH=lib python3 -B check.py",
                            "passed");

            assertThat(effort.calls()).isLessThanOrEqualTo(11);
        }
    }
}
