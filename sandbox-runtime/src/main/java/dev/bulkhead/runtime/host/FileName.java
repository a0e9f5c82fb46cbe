package dev.bulkhead.runtime.host;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;

/** One name in a folder, as bytes. It is never empty, {@code .} or {@code ..}, and holds no slash. */
public final class FileName implements Comparable<FileName> {
    private static final int MAX_LENGTH = 255;

    private final byte[] terminated;

    private FileName(byte[] terminated) {
        this.terminated = terminated;
    }

    public static FileName of(byte[] bytes) throws Errno {
        if (bytes.length > MAX_LENGTH) {
            throw new Errno(Errno.ENAMETOOLONG);
        }
        for (byte b : bytes) {
            if (b == 0 || b == '/') {
                throw new Errno(Errno.EINVAL);
            }
        }
        if (isDots(bytes)) {
            throw new Errno(Errno.EINVAL);
        }
        return new FileName(Arrays.copyOf(bytes, bytes.length + 1));
    }

    public static FileName of(String name) throws Errno {
        return of(name.getBytes(UTF_8));
    }

    /** The names in a path that has neither "." nor "..". */
    public static List<FileName> split(byte[] path) throws Errno {
        List<FileName> names = new ArrayList<>();
        for (String name : new String(path, ISO_8859_1).split("/", -1)) {
            if (!name.isEmpty()) {
                names.add(of(name.getBytes(ISO_8859_1)));
            }
        }
        return names;
    }

    public static byte[] join(List<FileName> names) {
        return names.stream()
                .map(name -> new String(name.bytes(), ISO_8859_1))
                .collect(Collectors.joining("/"))
                .getBytes(ISO_8859_1);
    }

    static boolean isDots(byte[] bytes) {
        return bytes.length == 0 || (bytes.length <= 2 && bytes[0] == '.' && bytes[bytes.length - 1] == '.');
    }

    public byte[] bytes() {
        return Arrays.copyOf(terminated, terminated.length - 1);
    }

    byte[] terminated() {
        return terminated;
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof FileName name && Arrays.equals(terminated, name.terminated);
    }

    @Override
    public int hashCode() {
        return Arrays.hashCode(terminated);
    }

    /** Being comparable keeps hash maps quick when a guest picks names that collide. */
    @Override
    public int compareTo(FileName other) {
        return Arrays.compareUnsigned(terminated, other.terminated);
    }

    /** The name as UTF-8, with U+FFFD for other bytes. */
    @Override
    public String toString() {
        return new String(terminated, 0, terminated.length - 1, UTF_8);
    }
}
