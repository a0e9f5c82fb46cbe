package dev.bulkhead.server.bench;

import dev.bulkhead.server.support.Rig;
import java.nio.file.Files;
import java.nio.file.Path;

/** Two small real projects whose published packages hold their tests. */
final class SampleProjects {
    /** Where a guest finds the projects' folders. */
    static final String MOUNT = "/projects";

    /** {@code success} is in the output of the {@code commands} if every test has passed. */
    record Project(String folder, String commands, String success) {}

    static final Project NODE = new Project("minimist", "npm ci && npm test | tail", "# pass  153");
    static final Project PYTHON = new Project(
            "toolz",
            "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt && .venv/bin/pytest -q toolz",
            "180 passed");

    /** Its linters are left out. The date fixes the lock file, which has 40 packages. */
    private static final String FETCH_NODE = """
            tar -xf "$(npm pack minimist@1.2.8 | tail -n 1)" --strip-components 1
            npm pkg delete devDependencies scripts
            npm pkg set devDependencies.tape=4.13.2 scripts.test="tape 'test/**/*.js'"
            npm install --package-lock-only --before 2020-03-13 --omit-lockfile-registry-resolved=false --no-audit
            """;

    private static final String FETCH_PYTHON = """
            uv pip install --target . --no-deps toolz==1.0.0
            printf '%s\\n' iniconfig==2.0.0 packaging==24.2 pluggy==1.5.0 pytest==8.3.5 >requirements.txt
            """;

    private SampleProjects() {}

    /**
     * Writes the projects into a folder, and brings what they need and the {@code wheel} into the host's package cache,
     * so that no measurement includes a download. That is done by the release, whose cache later servers can read, and
     * in process mode, which is quick.
     */
    static void fetch(Path folder, Path releasedJar, String wheel) throws Exception {
        BenchHost.runToSuccess(Files.createDirectory(folder.resolve(NODE.folder())), "bash", "-ec", FETCH_NODE);
        Files.createDirectory(folder.resolve(PYTHON.folder()));
        try (Rig rig = new Rig()
                .jar(releasedJar)
                .policy("tools: {execute: {packages: cache, isolation: process}}")
                .flags("--mount", folder + ":" + MOUNT + ":rw")
                .start()) {
            rig.out("cd " + MOUNT + "/" + PYTHON.folder() + "\n" + FETCH_PYTHON);
            rig.out("uv pip install --target ~/wheels -r requirements.txt " + wheel);
            rig.out("cp -r ../" + NODE.folder() + " ~/node && cd ~/node && npm ci");
        }
    }
}
