package dev.bulkhead.server.tools;

import dev.bulkhead.policy.values.FileNames;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.guest.AgentFailure;
import dev.bulkhead.runtime.guest.GuestFiles;
import dev.bulkhead.runtime.host.Errno;
import java.io.IOException;
import java.io.OutputStream;
import java.text.Normalizer;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Names that look the same can differ in case, in how accents are composed, or in the kind of space. */
final class SimilarNames {
    private static final int MAX_SEARCHED = 1000;

    private SimilarNames() {}

    /** As {@link GuestFiles#read}. If the path does not exist and has a twin, it throws a {@link Fault} that names that. */
    static GuestFiles.Found read(GuestFiles files, GuestPath path, long offset, long length, OutputStream content)
            throws IOException, InterruptedException {
        try {
            return files.read(path, offset, length, content);
        } catch (AgentFailure e) {
            if (e.errno() == Errno.ENOENT) {
                refuseIfAny(files, path);
            }
            throw e;
        }
    }

    private static void refuseIfAny(GuestFiles files, GuestPath path) throws IOException, InterruptedException {
        GuestPath found = new GuestPath(List.of());
        for (String name : path.names()) {
            Optional<GuestPath> next = find(files, found, name);
            if (next.isEmpty()) {
                return;
            }
            found = next.get();
        }
        if (!found.equals(path)) {
            String spelled = escaped(found.toString());
            throw new Fault(
                    Fault.Code.NOT_FOUND,
                    path + " does not exist, but " + found + " does"
                            + (spelled.equals(found.toString()) ? "" : " (\"" + spelled + "\")")
                            + ", which differs only in case, spaces or Unicode form. Use that path.");
        }
    }

    /** The two normal forms are tried by name, so they are found in a folder of any size. */
    private static Optional<GuestPath> find(GuestFiles files, GuestPath folder, String name)
            throws IOException, InterruptedException {
        Set<String> spellings = new LinkedHashSet<>(List.of(
                name,
                Normalizer.normalize(name, Normalizer.Form.NFC),
                Normalizer.normalize(name, Normalizer.Form.NFD)));
        for (String spelling : spellings) {
            Optional<GuestPath> candidate = below(folder, spelling);
            if (candidate.isPresent() && exists(files, candidate.get())) {
                return candidate;
            }
        }
        String wanted = loosely(name);
        try {
            return files.list(folder, 0, MAX_SEARCHED).entries().stream()
                    .map(GuestFiles.Entry::name)
                    .filter(other -> loosely(other).equals(wanted))
                    .flatMap(other -> below(folder, other).stream())
                    .findFirst();
        } catch (AgentFailure unlistable) {
            return Optional.empty();
        }
    }

    private static boolean exists(GuestFiles files, GuestPath path) throws IOException, InterruptedException {
        try {
            files.read(path, 0, 1, OutputStream.nullOutputStream());
            return true;
        } catch (AgentFailure e) {
            return e.errno() != Errno.ENOENT && e.errno() != Errno.ENOTDIR;
        }
    }

    /** Empty if another spelling makes the name too long. */
    private static Optional<GuestPath> below(GuestPath folder, String name) {
        try {
            return Optional.of(new GuestPath(
                    Stream.concat(folder.names().stream(), Stream.of(name)).toList()));
        } catch (IllegalArgumentException e) {
            return Optional.empty();
        }
    }

    private static String loosely(String name) {
        return FileNames.fold(name.replaceAll("\\h", " ").strip());
    }

    private static String escaped(String name) {
        StringBuilder text = new StringBuilder();
        name.chars().forEach(c -> text.append(c < 0x7f ? Character.toString(c) : String.format("\\u%04x", c)));
        return text.toString();
    }
}
