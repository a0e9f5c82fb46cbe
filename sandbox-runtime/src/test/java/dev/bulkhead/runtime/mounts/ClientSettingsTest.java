package dev.bulkhead.runtime.mounts;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.policy.mounts.Mount;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.policy.values.ToolName;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ClientSettingsTest {
    @TempDir
    Path home;

    private static boolean isProtected(MountedProject project, String path) throws IOException {
        Mount mount = project.policy.tool(ToolName.EXECUTE).mounts().get(0);
        return project.mounts
                .obstacle(mount, GuestPath.parse("/app/" + path), true)
                .filter(reason -> reason.contains("unprotect: [client-settings]"))
                .isPresent();
    }

    @Test
    void theManualShowsThisVeryTable() throws IOException {
        Path module = Path.of("").toAbsolutePath();
        Path checkout = Files.isDirectory(module.resolve("docs")) ? module : module.resolve("..");
        List<String> shown = Files.readAllLines(checkout.resolve("docs/policy.md")).stream()
                .dropWhile(line -> !line.equals("| read by | protected | but for |"))
                .skip(2)
                .takeWhile(line -> line.startsWith("|"))
                .toList();
        assertThat(shown)
                .isEqualTo(ClientSettings.TABLE.stream()
                        .map(row -> "| " + row.readBy() + " | " + cell(row.paths()) + "| " + cell(row.except()) + "|")
                        .toList());
    }

    private static String cell(List<String> paths) {
        return paths.isEmpty() ? "" : "`" + String.join("`, `", paths) + "` ";
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                ".mcp.json",
                ".claude/settings.local.json",
                ".claude/launch.json",
                ".claude/statusline.sh",
                ".claude/skills/s/SKILL.md",
                ".claude/agents/a.md",
                ".claude/commands/c.md",
                ".claude/worktrees/w/.claude/hooks/h",
                ".cursor/worktrees.json",
                ".cursor/sandbox.json",
                ".codex/rules/default.rules",
                ".agents/skills/s/SKILL.md",
                ".github/hooks/h.json",
                ".github/agents/a.agent.md",
                ".vscode/launch.json",
                ".vscode/node_modules/x",
                "app.code-workspace",
                ".devcontainer/devcontainer.json",
                ".idea/workspace.xml"
            })
    void aPlaceIsProtectedAtAnyDepthAndInAnySpellingUntilThatIsLifted(String path) throws IOException {
        try (MountedProject project = new MountedProject(home);
                MountedProject lifted = new MountedProject(home, "unprotect: [client-settings]", 100, 100)) {
            for (String spelling :
                    List.of(path, "packages/one/" + path, path.toUpperCase(Locale.ROOT), path.replace("/", ". /"))) {
                assertThat(isProtected(project, spelling)).as(spelling).isTrue();
                assertThat(isProtected(lifted, spelling)).as(spelling).isFalse();
            }
            assertThat(isProtected(project, "node_modules/p/" + path)).isFalse();
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "CLAUDE.md",
                ".claude/CLAUDE.md",
                ".claude/rules/style.md",
                ".claude/worktrees/w/src/main.c",
                ".cursor/rules/style.mdc",
                ".github/workflows/ci.yml",
                "docs/hooks/h.json",
                "idea/skills"
            })
    void proseAndOrdinaryFilesBesideThemStayWritable(String path) throws IOException {
        try (MountedProject project = new MountedProject(home)) {
            assertThat(isProtected(project, path)).isFalse();
        }
    }

    @Test
    void whereAProtectedLinkLeadsIsProtectedToo() throws Exception {
        try (MountedProject project = new MountedProject(home)) {
            project.run("""
                    mkdir -p .claude/skills tools/skill editor forge
                    ln -s ../../tools/skill .claude/skills/s; ln -s editor .vscode; ln -s forge .github
                    ln -s ../AGENTS.md .claude/CLAUDE.md
                    """);
            for (String path : List.of("tools/skill/SKILL.md", "editor/tasks.json", "forge/hooks/h.json")) {
                assertThat(isProtected(project, path)).as(path).isTrue();
            }
            for (String path : List.of("tools/other", "forge/workflows/ci.yml", "AGENTS.md")) {
                assertThat(isProtected(project, path)).as(path).isFalse();
            }
        }
    }
}
