package dev.bulkhead.runtime.tree;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.Stat;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Does the same random work in a plain folder and in a tree that gains and loses layers. Both must look the same. */
class LayeredTreeTest {
    private static final List<String> NAMES = List.of("a", "b");

    @TempDir
    Path home;

    private final List<Path> layers = new ArrayList<>();
    private final Map<Path, String> frozen = new HashMap<>();

    private interface Step {
        void run(TreePath root) throws IOException;
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3, 4, 5, 6})
    void aLayeredTreeBehavesAsAPlainFolderAndNeverChangesALowerLayer(int seed) throws IOException {
        Random random = new Random(seed);
        Path model = Files.createDirectory(home.resolve("model"));
        Files.createDirectory(home.resolve("staging"));
        layers.add(Files.createDirectory(home.resolve("layer")));
        int succeeded = 0;
        try (FileTree plain = FileTree.plain(Descriptor.of(model))) {
            for (int round = 0; round < 12; round++) {
                try (FileTree tree = open(layers)) {
                    for (int i = 0; i < 60; i++) {
                        Step step = step(random);
                        boolean worked = works(step, plain.root());
                        assertThat(works(step, tree.root()))
                                .as("round %d, step %d", round, i)
                                .isEqualTo(worked);
                        assertThat(describe(tree.root()))
                                .as("round %d, step %d", round, i)
                                .isEqualTo(describe(plain.root()));
                        succeeded += worked ? 1 : 0;
                    }
                    assertSize(tree.root(), TreeSize.of(plain.root()));
                }
                for (Path lower : layers.subList(1, layers.size())) {
                    assertThat(describe(lower)).isEqualTo(frozen.get(lower));
                }
                restack(random, round);
            }
        }
        assertThat(succeeded).isGreaterThan(100);
        assertThat(home.resolve("staging")).isEmptyDirectory();
    }

    private static void assertSize(TreePath root, TreeSize expected) throws IOException {
        TreeSize.Difference upper = TreeSize.ofUpper(root);
        TreeSize below = root.lower() == null ? TreeSize.NONE : TreeSize.of(root.lower());
        assertThat(below.minus(upper.hidden()).plus(upper.added())).isEqualTo(expected);
    }

    private void restack(Random random, int round) throws IOException {
        if (layers.size() > 1 && random.nextInt(3) == 0) {
            try (Descriptor upper = Descriptor.of(layers.remove(0));
                    FileTree under = open(layers)) {
                LayerMerge.merge(upper, under.root().descriptor(), under.root().lower());
                assertThat(upper.list(0)).isEmpty();
            }
        } else {
            frozen.put(layers.get(0), describe(layers.get(0)));
            layers.add(0, Files.createDirectory(home.resolve("layer" + round)));
        }
    }

    private FileTree open(List<Path> folders) throws IOException {
        return FileTree.layered(
                folders, Optional.empty(), new Overlay(home.resolve("staging"), this, true), FileTree.Observer.NONE);
    }

    private static boolean works(Step step, TreePath root) throws IOException {
        try {
            step.run(root);
            return true;
        } catch (Errno e) {
            return false;
        }
    }

    private static List<FileName> route(Random random) throws Errno {
        List<FileName> route = new ArrayList<>();
        for (int depth = random.nextInt(3); depth >= 0; depth--) {
            route.add(FileName.of(NAMES.get(random.nextInt(NAMES.size()))));
        }
        return route;
    }

    private static Step step(Random random) throws Errno {
        List<FileName> one = route(random);
        List<FileName> other = route(random);
        FileName name = one.remove(one.size() - 1);
        FileName newName = other.remove(other.size() - 1);
        byte[] text = ("text " + random.nextInt(1000)).getBytes(UTF_8);
        int kind = random.nextInt(12);
        return root -> {
            try (TreePath folder = root.below(one)) {
                if (!folder.stat().isFolder()) {
                    throw new Errno(Errno.ENOTDIR);
                }
                switch (kind) {
                    case 0, 1, 2 ->
                        folder.add(name, (place, made) -> {
                                    place.makeFolder(made, 0755);
                                    return place.child(made);
                                })
                                .close();
                    case 3, 4 ->
                        write(folder.add(name, (place, made) -> place.create(made, Descriptor.WRITE, 0644)), text);
                    case 5 -> change(folder, name, text);
                    case 6 -> folder.remove(name, false);
                    case 7 -> removeAll(folder, name);
                    default -> {
                        try (TreePath to = root.below(other)) {
                            if (!to.stat().isFolder()) {
                                throw new Errno(Errno.ENOTDIR);
                            } else if (kind == 8) {
                                link(folder, name, to, newName);
                            } else {
                                folder.rename(name, to, newName, kind != 9);
                            }
                        }
                    }
                }
            }
        };
    }

    private static void write(Descriptor file, byte[] text) throws Errno {
        try (file) {
            file.write(ByteBuffer.wrap(text), file.stat().size());
        }
    }

    private static void change(TreePath folder, FileName name, byte[] text) throws IOException {
        try (TreePath file = folder.child(name)) {
            file.writable().setMode(0700 | (text[text.length - 1] & 7));
            if (file.stat().isFile()) {
                write(file.writable().open(Descriptor.WRITE), text);
            }
        }
    }

    private static void link(TreePath folder, FileName name, TreePath to, FileName newName) throws IOException {
        try (TreePath file = folder.child(name)) {
            Descriptor content = file.writable();
            to.add(newName, (place, made) -> {
                        place.addName(made, content);
                        return place.child(made);
                    })
                    .close();
        }
    }

    private static void removeAll(TreePath folder, FileName name) throws IOException {
        boolean isFolder = folder.stat(name).isFolder();
        try (TreePath inside = folder.child(name)) {
            for (Descriptor.Entry entry : isFolder ? inside.list(100) : List.<Descriptor.Entry>of()) {
                removeAll(inside, entry.name());
            }
        }
        folder.writable();
        folder.remove(name, isFolder);
    }

    private static String describe(Path folder) throws IOException {
        try (Descriptor top = Descriptor.of(folder)) {
            return describe(TreePath.of(top));
        }
    }

    private static String describe(TreePath folder) throws IOException {
        StringBuilder text = new StringBuilder();
        for (FileName name :
                folder.list(100).stream().map(Descriptor.Entry::name).sorted().toList()) {
            try (TreePath child = folder.child(name)) {
                Stat stat = folder.stat(name);
                text.append(child.route()).append(' ').append(Integer.toOctalString(stat.mode()));
                text.append(
                        stat.isFile()
                                ? " " + stat.links() + " "
                                        + Files.readString(child.descriptor().path())
                                : "");
                text.append('\n').append(stat.isFolder() ? describe(child) : "");
            }
        }
        return text.toString();
    }
}
