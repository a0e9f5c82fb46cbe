package dev.bulkhead.server.projects;

/** A small open-source project, as a registry has its source, and a bug for it. */
@SuppressWarnings("ImmutableEnumChecker") // Its records hold only text.
enum RealProject {
    PYTHON(
            "inflection 0.5.1",
            "",
            ProjectSource.archive("pip/files/inflection/inflection-0.5.1.tar.gz"),
            ".venv __pycache__ .pytest_cache *.egg-info",
            new PlantedBug("inflection/__init__.py", "word.replace('_', '-')", "word.replace('-', '_')"),
            "python3 -m venv .venv && . .venv/bin/activate && pip install -e . pytest",
            "pytest -q",
            " passed"),
    NPM(
            "concat-map 0.0.1",
            "",
            ProjectSource.archive("npm/concat-map/-/concat-map-0.0.1.tgz"),
            "node_modules",
            new PlantedBug("index.js", "var i = 0;", "var i = 1;"),
            "npm install",
            "npm test",
            "# ok"),
    C(
            "jsmn 1.1.0",
            "c",
            ProjectSource.debian(
                    "j/jsmn/jsmn_1.1.0.orig.tar.gz",
                    "5f0913a10657fe7ec8d5794ccf00a01000e3e1f2f1e1f143c34a0f7b47edcb38"),
            "/test/test_*",
            new PlantedBug("jsmn.h", "JSMN_STRING, start + 1,", "JSMN_STRING, start,"),
            "",
            "make test",
            "FAILED: 0"),
    MAVEN(
            "jsemver 0.10.2",
            "java",
            ProjectSource.debian(
                    "j/jsemver/jsemver_0.10.2.orig.tar.gz",
                    "87c43ea7d5ca5cd206b60e21977157e62c9131fa76175a51e2f9450330cbd2d1"),
            "target",
            new PlantedBug(
                    "src/main/java/com/github/zafarkhaja/semver/Version.java",
                    "nextPatchVersion(safeIncrement(patch)",
                    "nextPatchVersion(safeIncrement(minor)"),
            "",
            "mvn -B -ntp test",
            "Tests run: 334, Failures: 0"),
    GO(
            "levenshtein 1.2.1",
            "go",
            ProjectSource.module("github.com/agnivade/levenshtein@v1.2.1"),
            "",
            new PlantedBug("levenshtein.go", "min(x[j-1]+1, prev+1", "min(x[j-1]+2, prev+1"),
            "",
            "go test ./...",
            "ok  \t"),
    RUST(
            "heck 0.3.3",
            "rust",
            ProjectSource.archive("cargo/crates/heck/0.3.3/download"),
            "target Cargo.lock",
            new PlantedBug("src/kebab.rs", "s.push('-')", "s.push('_')"),
            "",
            "cargo test",
            "test result: ok");

    final String release;
    final String toolchain;
    final ProjectSource source;

    /** What its repository ignores. Published archives mostly leave .gitignore out. */
    final String ignored;

    final PlantedBug bug;
    final String install;
    final String test;
    final String passed;

    RealProject(
            String release,
            String toolchain,
            ProjectSource source,
            String ignored,
            PlantedBug bug,
            String install,
            String test,
            String passed) {
        this.release = release;
        this.toolchain = toolchain;
        this.source = source;
        this.ignored = ignored;
        this.bug = bug;
        this.install = install;
        this.test = test;
        this.passed = passed;
    }
}
