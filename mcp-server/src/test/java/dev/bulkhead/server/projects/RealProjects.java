package dev.bulkhead.server.projects;

import dev.bulkhead.server.support.Rig;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;

/**
 * An agent's work on real projects, from the registries that this host's own settings name. Each takes minutes under
 * emulation, so they have a command of their own: {@code bulkhead test --projects [NAME...]}.
 */
class RealProjects {
    static {
        // One wait for the end of a job may take 30 minutes.
        System.setProperty("bulkhead.call-minutes", "35");
    }

    @TestFactory
    Stream<DynamicTest> anAgentFixesABug() {
        String chosen = System.getProperty("bulkhead.projects", "").strip();
        Stream<RealProject> projects = chosen.isEmpty()
                ? Stream.of(RealProject.values())
                : Stream.of(chosen.toUpperCase(Locale.ROOT).split("[ ,]+")).map(RealProject::valueOf);
        return projects.map(project -> DynamicTest.dynamicTest(nameOf(project), () -> fix(project)));
    }

    private static String nameOf(RealProject project) {
        return project.name().toLowerCase(Locale.ROOT);
    }

    private static void fix(RealProject project) throws Exception {
        try (Rig rig = new Rig()) {
            Path folder = project.source.fetch(Files.createDirectory(rig.home.resolve("fetched")), project.toolchain);
            if (!Files.exists(folder.resolve(".gitignore"))) {
                Files.writeString(folder.resolve(".gitignore"), project.ignored.replace(' ', '\n') + "\n");
            }
            AgentSession.Effort effort = new AgentSession(rig, folder, "coding-agent")
                    .fix(project.bug, project.install, project.test, project.passed);
            System.out.printf(
                    Locale.ROOT,
                    "%-7s %-18s %3d calls %5.1f min  (%s)%n",
                    nameOf(project),
                    project.release,
                    effort.calls(),
                    effort.time().toSeconds() / 60.0,
                    effort.steps());
        }
    }
}
