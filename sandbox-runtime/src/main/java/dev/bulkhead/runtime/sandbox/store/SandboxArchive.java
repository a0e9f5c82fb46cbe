package dev.bulkhead.runtime.sandbox.store;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.github.luben.zstd.ZstdIOException;
import com.github.luben.zstd.ZstdInputStream;
import com.github.luben.zstd.ZstdOutputStream;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.Stat;
import dev.bulkhead.runtime.review.ReviewFolder;
import dev.bulkhead.runtime.tree.FileTree;
import dev.bulkhead.runtime.tree.TreeDecoder;
import dev.bulkhead.runtime.tree.TreeEncoder;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.StreamCorruptedException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.FileTime;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.apache.commons.io.input.CloseShieldInputStream;
import org.apache.commons.io.output.CloseShieldOutputStream;

/**
 * The folder of a paused sandbox or of a snapshot, as one stream. Host mounts and templates are no part of it.
 *
 * <p>The stream is a signature, the format's version in four bytes, and one zstd frame with a checksum. For each part
 * of the folder in turn, the frame has a byte that says whether it is there, and then its {@linkplain TreeEncoder
 * tree}. The checksum finds accidents. It does not say who wrote the archive, and nothing in it is encrypted.
 */
public final class SandboxArchive {
    private static final byte[] SIGNATURE = "bulkhead-sandbox".getBytes(US_ASCII);
    /** That of an archive with reviews. Any other is 1, and ends before that part. */
    private static final int FORMAT = 2;

    /**
     * The server opens what is outside the volumes by path, so a link there would lead it out of the folder. Each part
     * is a tree of its own, so that no file in a volume is also one of the server's.
     */
    private record Part(String name, int type, boolean volume) {}

    private static final List<Part> PARTS = List.of(
            new Part(SandboxManifest.FILE, Stat.FILE, false),
            new Part("workspace", Stat.FOLDER, true),
            new Part("tmp", Stat.FOLDER, true),
            new Part("output", Stat.FOLDER, false),
            new Part("layers", Stat.FOLDER, false),
            new Part("jobs", Stat.FOLDER, false),
            new Part("paused", Stat.FOLDER, false),
            new Part("reviews", Stat.FOLDER, true));

    private SandboxArchive() {}

    private static List<Part> partsOf(int format) {
        return format == 1 ? PARTS.subList(0, PARTS.size() - 1) : PARTS;
    }

    /** The caller holds the folder's lock, and closes the stream. What a failed write leaves is refused when read. */
    public static void write(SandboxFolder from, SharedBases bases, OutputStream stream) throws IOException {
        DataOutputStream header = new DataOutputStream(CloseShieldOutputStream.wrap(stream));
        header.write(SIGNATURE);
        int format = Files.exists(from.reviews()) ? FORMAT : 1;
        header.writeInt(format);
        try (Descriptor folder = Descriptor.of(from.folder());
                ZstdOutputStream frame = new ZstdOutputStream(header);
                DataOutputStream out = new DataOutputStream(new BufferedOutputStream(frame.setChecksum(true)))) {
            for (Part part : partsOf(format)) {
                FileName name = FileName.of(part.name());
                Optional<Stat> found = folder.find(name);
                if (found.isPresent() && found.get().type() != part.type()) {
                    throw new IOException(from.folder().resolve(part.name()) + " is not the kind of file it should be");
                }
                out.writeBoolean(found.isPresent());
                if (found.isPresent()) {
                    Path path = from.folder().resolve(part.name());
                    try (FileTree tree = from.volumes().contains(path)
                            ? bases.open(from, path)
                            : FileTree.plain(folder.child(name))) {
                        TreeEncoder.encode(tree.root(), out);
                    }
                }
            }
        }
        stream.flush();
    }

    /**
     * Reads the stream to its end, and makes {@code draft}, the path of a {@link StagingFolder}. If it fails, that does
     * not exist. The manifest is as it was written, so a caller who makes a copy, and not a move, gives it a new id.
     *
     * @throws Fault if the archive is cut, damaged, too new or over the limits
     * @throws IOException if the stream or the disk fails
     */
    public static void read(InputStream stream, SandboxFolder draft, TreeDecoder.Limits limits) throws IOException {
        Files.createDirectory(
                draft.folder(), PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
        boolean whole = false;
        try (Descriptor folder = Descriptor.of(draft.folder())) {
            readParts(readHeader(new DataInputStream(stream)), stream, folder, limits);
            ReviewFolder.requireOwnFiles(draft.reviews());
            dropBases(draft);
            whole = true;
        } catch (EOFException e) {
            throw damaged("it ends too soon", e);
        } catch (StreamCorruptedException | ZstdIOException e) {
            throw damaged(String.valueOf(e.getMessage()), e);
        } finally {
            if (!whole) {
                Folders.delete(draft.folder());
            }
        }
    }

    /** An archive's volumes hold all that they showed. */
    private static void dropBases(SandboxFolder draft) throws IOException {
        Path file = draft.folder().resolve(SandboxManifest.FILE);
        if (Files.exists(file)) {
            FileTime accessed =
                    Files.readAttributes(file, BasicFileAttributes.class).lastAccessTime();
            SandboxManifest manifest = SandboxManifest.read(draft.folder());
            Files.setAttribute(file, "lastAccessTime", accessed);
            if (!manifest.bases.isEmpty()) {
                manifest.bases.clear();
                manifest.write(draft.folder());
            }
        }
    }

    /** Returns the parts that follow. */
    private static List<Part> readHeader(DataInputStream in) throws IOException {
        byte[] signature = new byte[SIGNATURE.length];
        in.readFully(signature);
        int format = in.readInt();
        if (!Arrays.equals(signature, SIGNATURE) || format < 1) {
            throw new StreamCorruptedException("it does not start as one does");
        }
        if (format > FORMAT) {
            throw new Fault(
                    Fault.Code.STORAGE_FAILED,
                    "The sandbox's archive has format " + format
                            + ", from a newer Bulkhead. Upgrade Bulkhead to open it.");
        }
        return partsOf(format);
    }

    private static void readParts(List<Part> parts, InputStream stream, Descriptor folder, TreeDecoder.Limits limits)
            throws IOException {
        try (DataInputStream in = new DataInputStream(
                new BufferedInputStream(new ZstdInputStream(CloseShieldInputStream.wrap(stream))))) {
            TreeDecoder trees = new TreeDecoder(in, limits);
            for (Part part : parts) {
                if (in.readBoolean()) {
                    FileName name = FileName.of(part.name());
                    trees.decode(folder, name, !part.volume());
                    if (folder.stat(name).type() != part.type()) {
                        throw new StreamCorruptedException("its " + name + " is not the kind of file it should be");
                    }
                }
            }
            // The checksum is compared only when the frame's end is read.
            if (in.read() >= 0) {
                throw new StreamCorruptedException("something follows its end");
            }
        }
    }

    private static Fault damaged(String how, IOException cause) {
        return new Fault(
                Fault.Code.STORAGE_FAILED,
                "The sandbox's archive is cut or damaged: " + how + ". Nothing of it was kept. Use a whole copy.",
                cause);
    }
}
