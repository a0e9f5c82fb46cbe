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
            "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt && .venv/bin/python -m pytest -q toolz",
            "180 passed");

    /**
     * Its linters are left out. The date fixes the lock file, which has 40 packages. That names npm's default registry
     * even if the host has a mirror, since the first release serves no other.
     */
    private static final String FETCH_NODE = """
            tar -xf "$(npm pack minimist@1.2.8 | tail -n 1)" --strip-components 1
            npm pkg delete devDependencies scripts
            npm pkg set devDependencies.tape=4.13.2 scripts.test="tape 'test/**/*.js'"
            npm install --package-lock-only --before 2020-03-13 --omit-lockfile-registry-resolved=false --no-audit
            default=$(env -i "PATH=$PATH" npm config get registry --userconfig no-user --globalconfig no-global)
            own=$(npm config get registry)
            sed -i "s|${own%/}/|${default%/}/|" package-lock.json
            """;

    private static final String FETCH_PYTHON = """
            uv pip install --target . --no-deps toolz==1.0.0
            printf '%s\\n' iniconfig==2.0.0 packaging==24.2 pluggy==1.5.0 pytest==8.3.5 >requirements.txt
            """;

    private static final String DOWNLOAD_NODE = """
            registry=$(npm config get registry)
            grep -oP '(@[^/"]+/)?[^/"]+/-/[^"]+' package-lock.json | sed "s|^|${registry%/}/|" | xargs curl -fsS >/dev/null
            """;

    private SampleProjects() {}

    /** Writes the projects into the folder that the rig has at {@link #MOUNT}. */
    static void write(Path folder, Rig rig) throws Exception {
        BenchHost.runToSuccess(Files.createDirectory(folder.resolve(NODE.folder())), "bash", "-ec", FETCH_NODE);
        Files.createDirectory(folder.resolve(PYTHON.folder()));
        rig.out(FETCH_PYTHON, "cwd", MOUNT + "/" + PYTHON.folder());
    }

    /** Brings what they need, and one more package from pip, into the host's cache, so that no time includes a download. */
    static void download(Rig rig, String pipPackage) {
        rig.out(
                "uv pip install --target ~/wheels -r " + PYTHON.folder() + "/requirements.txt " + pipPackage,
                "cwd",
                MOUNT);
        rig.out(DOWNLOAD_NODE, "cwd", MOUNT + "/" + NODE.folder());
    }
}
