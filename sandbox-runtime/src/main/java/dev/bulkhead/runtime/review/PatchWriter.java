package dev.bulkhead.runtime.review;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.FileName;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.security.DigestOutputStream;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.zip.DeflaterOutputStream;
import org.apache.commons.io.output.CloseShieldOutputStream;
import org.eclipse.jgit.diff.DiffFormatter;
import org.eclipse.jgit.diff.EditList;
import org.eclipse.jgit.diff.HistogramDiff;
import org.eclipse.jgit.diff.RawText;
import org.eclipse.jgit.diff.RawTextComparator;
import org.eclipse.jgit.lib.Constants;
import org.eclipse.jgit.util.io.BinaryHunkOutputStream;
import org.jspecify.annotations.Nullable;

/** Writes changes as a patch that {@code git apply} takes. */
final class PatchWriter {
    /** A larger file counts as binary. */
    private static final int MAX_TEXT = 8 << 20;

    private static final String NO_BLOB = "0".repeat(40);

    /** One side of a change. {@code text} is null for a binary file, and empty where there is no file. */
    private record Side(
            Descriptor root,
            List<FileName> route,
            Optional<FileVersion> version,
            @Nullable RawText text) {
        static Side of(Descriptor root, List<FileName> route, Optional<FileVersion> version) throws IOException {
            if (version.isPresent() && version.get().size() > MAX_TEXT) {
                return new Side(root, route, version, null);
            }
            ByteArrayOutputStream content = new ByteArrayOutputStream();
            if (version.isPresent()) {
                version.get().copyFrom(root, route, content);
            }
            boolean binary = content.toString(ISO_8859_1).indexOf(0) >= 0;
            return new Side(root, route, version, binary ? null : new RawText(content.toByteArray()));
        }

        String name(String prefix) {
            return version.isEmpty() ? "/dev/null" : quoted(prefix, route);
        }

        long size() {
            return version.map(FileVersion::size).orElse(0L);
        }

        void copyTo(OutputStream out) throws IOException {
            if (version.isPresent()) {
                version.get().copyFrom(root, route, out);
            }
        }

        String blobId() throws IOException {
            MessageDigest digest = Constants.newMessageDigest();
            digest.update(("blob " + size() + "\0").getBytes(US_ASCII));
            copyTo(new DigestOutputStream(OutputStream.nullOutputStream(), digest));
            return version.isEmpty() ? NO_BLOB : HexFormat.of().formatHex(digest.digest());
        }
    }

    private final Descriptor host;
    private final Descriptor upper;
    private final boolean withBinary;
    private final OutputStream out;

    /** Without {@code withBinary}, a binary file is only named, and the patch is for reading alone. */
    PatchWriter(Descriptor host, Descriptor upper, boolean withBinary, OutputStream out) {
        this.host = host;
        this.upper = upper;
        this.withBinary = withBinary;
        this.out = out;
    }

    /** Returns whether the file is binary. */
    boolean write(FileDiff diff) throws IOException {
        Optional<FileVersion> before = diff.before();
        Optional<FileVersion> after = diff.after();
        if (before.isPresent()
                && after.isPresent()
                && before.get().isLink() != after.get().isLink()) {
            // git shows a change of type as a removal and an addition.
            boolean binary = write(new FileDiff(diff.from(), diff.from(), before, Optional.empty(), false));
            return write(new FileDiff(diff.to(), diff.to(), Optional.empty(), after, false)) || binary;
        }
        boolean sameContent = before.map(FileVersion::hash).equals(after.map(FileVersion::hash));
        String header = header(diff);
        if (sameContent && header.isEmpty()) {
            return false; // git has no words for these permissions
        }
        print("diff --git " + quoted("a/", diff.from()) + " " + quoted("b/", diff.to()) + "\n" + header);
        return !sameContent && writeContent(Side.of(host, diff.from(), before), Side.of(upper, diff.to(), after));
    }

    private static String header(FileDiff diff) {
        String was = diff.before()
                .map(version -> Integer.toOctalString(version.gitMode()))
                .orElse("");
        String is = diff.after()
                .map(version -> Integer.toOctalString(version.gitMode()))
                .orElse("");
        String modes = was.equals(is) ? "" : "old mode " + was + "\nnew mode " + is + "\n";
        return switch (diff.kind()) {
            case ADDED -> "new file mode " + is + "\n";
            case REMOVED -> "deleted file mode " + was + "\n";
            case CHANGED -> modes;
            case RENAMED ->
                modes + "rename from " + quoted("", diff.from()) + "\nrename to " + quoted("", diff.to()) + "\n";
        };
    }

    private boolean writeContent(Side old, Side now) throws IOException {
        RawText oldText = old.text();
        RawText newText = now.text();
        if (oldText != null && newText != null) {
            HistogramDiff algorithm = new HistogramDiff();
            // Its fallback can take quadratic time on what a guest writes. Without it such a passage is shown whole.
            algorithm.setFallbackAlgorithm(null);
            EditList edits = algorithm.diff(RawTextComparator.DEFAULT, oldText, newText);
            if (!edits.isEmpty()) {
                print("--- " + old.name("a/") + "\n+++ " + now.name("b/") + "\n");
                try (DiffFormatter hunks = new DiffFormatter(out)) {
                    hunks.format(edits, oldText, newText);
                }
            }
            return false;
        }
        if (!withBinary) {
            print("Binary files " + old.name("a/") + " and " + now.name("b/") + " differ\n");
            return true;
        }
        print("index " + old.blobId() + ".." + now.blobId() + "\nGIT binary patch\nliteral " + now.size() + "\n");
        try (OutputStream literal =
                new DeflaterOutputStream(new BinaryHunkOutputStream(CloseShieldOutputStream.wrap(out)))) {
            now.copyTo(literal);
        }
        print("\n");
        return true;
    }

    /** As git writes a path: in quotes and with octal escapes, unless it is plain ASCII. */
    private static String quoted(String prefix, List<FileName> route) {
        String path = prefix + Change.key(route);
        if (path.matches("[!#-\\[\\]-~]+")) {
            return path;
        }
        return path.chars()
                .mapToObj(c -> c < ' ' || c > '~' || c == '"' || c == '\\'
                        ? String.format("\\%03o", c)
                        : Character.toString(c))
                .collect(Collectors.joining("", "\"", "\""));
    }

    private void print(String text) throws IOException {
        out.write(text.getBytes(US_ASCII));
    }
}
