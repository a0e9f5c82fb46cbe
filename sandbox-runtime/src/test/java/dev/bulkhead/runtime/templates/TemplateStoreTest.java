package dev.bulkhead.runtime.templates;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bulkhead.runtime.fixtures.ImageLayer;
import dev.bulkhead.runtime.host.Folders;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.FutureTask;
import org.apache.commons.compress.compressors.zstandard.ZstdCompressorInputStream;
import org.apache.commons.compress.compressors.zstandard.ZstdCompressorOutputStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The store's bookkeeping, on images of a few bytes. TemplatesIT builds and boots real ones. */
class TemplateStoreTest {
    @TempDir
    private Path folder;

    private int builds;
    private final LayerBuilder layerBuilder = (file, parent, scratch, progress) -> new LayerBuilder.Product(
            Files.writeString(scratch.resolve("layer"), "layer " + ++builds),
            Optional.empty(),
            file.environment(),
            Map.of(),
            parent.aptSuites(),
            "os debian 13\npypi My_Lib 1.0+x\nnpm @a/b 2\ndeb/debian libc6 1:2.4~1\nnot a package\n");

    private TemplateStore store(String host) {
        return new TemplateStore(folder.resolve(host + "/cache"), folder.resolve(host + "/state"));
    }

    @BeforeEach
    void importBase() throws Exception {
        try (TemplateStore store = store("a")) {
            Template base = store.add((draft, staging) -> {
                Path products = Files.createDirectory(staging.resolve("out"));
                for (String name : List.of(Template.ROOT, Template.KERNEL, "registry-pip", "registry-npm")) {
                    Files.writeString(products.resolve(name), "http://registry.test/" + name);
                }
                Files.writeString(products.resolve("registry-apt"), "trixie http://registry.test/apt");
                return draft.base(products);
            });
            TemplateStore.point(store.importPointer("base"), "base", base);
        }
    }

    private String define(String name, String yaml) throws IOException {
        return Files.writeString(folder.resolve(name), yaml).toString();
    }

    private Template build(String reference) throws Exception {
        try (TemplateStore store = store("a")) {
            return store.findOrBuild(reference, layerBuilder, step -> {});
        }
    }

    private List<String> prune(Set<String> named, boolean all) throws Exception {
        try (TemplateStore store = store("a")) {
            return new TemplateCatalog(store)
                    .prune(() -> named, all, step -> {})
                    .templates();
        }
    }

    @Test
    void aTemplateIsBuiltAgainOnlyWhenSomethingThatShapesItChanges() throws Exception {
        define("data", "one");
        define("lower.yaml", "files: [{at: /opt/data, host: data}]");
        String upper = define("upper.yaml", "from: lower.yaml");
        Template first = build(upper);
        define("upper.yaml", "from: lower.yaml # a comment");

        assertThat(build(upper).id()).isEqualTo(first.id());
        assertThat(first.additions().layers()).hasSize(2);
        assertThat(builds).isEqualTo(2);

        define("data", "two");
        assertThat(build(upper).id()).isNotEqualTo(first.id());
        assertThat(builds).isEqualTo(4);
        assertThat(first.layersDisk()).exists();
    }

    @Test
    void aBuildThatFailsAndIsStartedAgainAtOnceComesAfterOneThatWaited() throws Exception {
        String failing = define("failing.yaml", "setup: [a]");
        String waiting = define("waiting.yaml", "setup: [b]");
        try (TemplateStore store = store("a")) {
            FutureTask<Template> other = new FutureTask<>(() -> store.findOrBuild(waiting, layerBuilder, step -> {}));
            Thread waiter = new Thread(other);
            LayerBuilder broken = (file, parent, scratch, progress) -> {
                waiter.start();
                while (waiter.isAlive()
                        && !Set.of(Thread.State.WAITING, Thread.State.TIMED_WAITING)
                                .contains(waiter.getState())) {
                    Thread.onSpinWait();
                }
                throw new IOException("it failed");
            };
            assertThatThrownBy(() -> store.findOrBuild(failing, broken, step -> {}))
                    .hasMessage("it failed");
            Template retried = store.findOrBuild(failing, layerBuilder, step -> {});

            assertThat(other.get().layersDisk()).hasContent("layer 1");
            assertThat(retried.layersDisk()).hasContent("layer 2");
        }
    }

    @Test
    void equalContentHasOneId() throws Exception {
        String id = build(define("one.yaml", "setup: [a]")).id();
        builds = 0;
        assertThat(build(define("two.yaml", "setup: [b]")).id()).isEqualTo(id);
    }

    @Test
    void refreshBuildsEachTemplateOfAChainOnceAndLeavesAnImportedBase() throws Exception {
        String lower = define("lower.yaml", "version: 1");
        String upper = define("upper.yaml", "from: lower.yaml");
        Template old = build(upper);
        try (TemplateStore store = store("a")) {
            Template fresh = store.refresh(List.of(upper, lower), layerBuilder, step -> {})
                    .get(0);
            assertThat(fresh.id()).isNotEqualTo(old.id()).isEqualTo(build(upper).id());
        }
        assertThat(builds).isEqualTo(4);
    }

    @Test
    void aTemplateThatLostAFileIsBuiltAgainAndAnUnknownNameIsRefused() throws Exception {
        String file = define("one.yaml", "version: 1");
        Files.delete(build(file).layersDisk());
        assertThat(build(file).layersDisk()).exists();
        assertThatThrownBy(() -> build("big")).hasMessageContaining("no template named big");
        assertThatThrownBy(() -> build(define("two.yaml", "files: [{at: /opt/x, host: missing}]")))
                .hasMessageContaining("missing or unreadable");
    }

    @Test
    void pruneKeepsWhatIsCurrentNamedOrInUseWithItsBootStates() throws Exception {
        String file = define("one.yaml", "setup: [named]");
        Template named = build(file);
        Template unused = build(define("one.yaml", "setup: [unused]"));
        try (TemplateStore ended = store("a")) {
            ended.pin(named);
            ended.pin(unused);
        }
        Template served = build(define("one.yaml", "setup: [served]"));
        Path states = folder.resolve("a/cache/boot-states");
        Template current;
        try (TemplateStore server = new TemplateStore(folder.resolve("a/cache"), folder.resolve("another-state"))) {
            assertThat(server.find(file)).isPresent();
            current = build(define("one.yaml", "setup: [current]"));
            for (Template template : List.of(named, unused, served, current)) {
                Files.createDirectories(states.resolve(template.id() + "-machine"));
            }
            assertThat(prune(Set.of(named.id()), false)).containsExactly(unused.id());
        }
        assertThat(Folders.list(states)).hasSize(3).doesNotContain(states.resolve(unused.id() + "-machine"));
        assertThat(folder.resolve("a/state/templates/" + unused.id())).doesNotExist();
        assertThat(folder.resolve("a/state/templates/" + named.id())).exists();

        define("one.yaml", "setup: [half an edit");
        assertThat(prune(Set.of(named.id()), false)).doesNotContain(current.id());
        define("one.yaml", "setup: [current]");
        prune(Set.of(named.id()), false);
        assertThat(served.folder()).doesNotExist();
        assertThat(prune(Set.of(named.id()), true))
                .containsExactlyInAnyOrder(current.id(), current.additions().system());
    }

    @Test
    void anExportedTemplateArrivesWholeOrNotAtAll() throws Exception {
        Template template = build(define("tools.yaml", "environment: {A: b}"));
        Path archive = folder.resolve("tools.tar.zst");
        TemplateArchive.export(template, archive, step -> {});
        byte[] packed = Files.readAllBytes(archive);
        String tar;
        try (InputStream in = new ZstdCompressorInputStream(Files.newInputStream(archive))) {
            tar = new String(in.readAllBytes(), StandardCharsets.ISO_8859_1);
        }
        try (TemplateStore there = store("b")) {
            byte[] changed = tar.replace("layer 1", "layer 2").getBytes(StandardCharsets.ISO_8859_1);
            assertRefused(there, compressed(changed), "do not match its id");
            assertRefused(there, compressed(new ImageLayer().file("../x", "").toTar()), "which no template has");
            assertRefused(
                    there, compressed(new ImageLayer().link("vmlinux", "/x").toTar()), "which no template has");
            assertRefused(there, Files.write(folder.resolve("cut"), Arrays.copyOf(packed, 99)), "was not imported");
            assertThat(new TemplateCatalog(there).list()).isEmpty();

            TemplateArchive.importInto(there, archive, Optional.empty(), step -> {});
            Template arrived = there.findOrBuild("tools", layerBuilder, step -> {});
            assertThat(arrived.id()).isEqualTo(template.id());
            assertThat(arrived.additions()).isEqualTo(template.additions());
        }
    }

    private Path compressed(byte[] tar) throws IOException {
        Path file = folder.resolve("other.tar.zst");
        try (OutputStream out = new ZstdCompressorOutputStream(Files.newOutputStream(file))) {
            out.write(tar);
        }
        return file;
    }

    private static void assertRefused(TemplateStore store, Path archive, String reason) {
        assertThatThrownBy(() -> TemplateArchive.importInto(store, archive, Optional.empty(), step -> {}))
                .hasMessageContaining(reason);
    }

    @Test
    void theBillOfMaterialsGivesEachPackageItsUrl() throws Exception {
        TemplatePackages contents = TemplatePackages.of(build(define("one.yaml", "version: 1")), () -> "");
        assertThat(contents.cycloneDx().findValuesAsText("purl"))
                .containsExactly(
                        "pkg:deb/debian/libc6@1:2.4~1?distro=debian-13", "pkg:npm/%40a/b@2", "pkg:pypi/my-lib@1.0%2Bx");
    }
}
