package dev.bulkhead.policy.values;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.List;

/** An absolute path in a guest, with no empty, {@code .} or {@code ..} name. Links are not followed. */
public record GuestPath(List<String> names) {
    private static final int LONGEST_NAME = 255;
    private static final int LONGEST_PATH = 4095;

    public static final GuestPath WORKSPACE = new GuestPath(List.of("workspace"));
    public static final GuestPath TMP = new GuestPath(List.of("tmp"));

    public GuestPath {
        names = List.copyOf(names);
        int total = 0;
        for (String name : names) {
            total += 1 + checkedLength(name);
        }
        if (total > LONGEST_PATH) {
            throw new IllegalArgumentException("the path has " + total + " bytes; the limit is " + LONGEST_PATH);
        }
    }

    public static GuestPath parse(String text) {
        if (!text.isEmpty() && !text.startsWith("/")) {
            throw new IllegalArgumentException("'" + text + "' is not an absolute path. Start it with /");
        }
        return resolve(text);
    }

    /** As {@link #parse}, but a relative path starts at /workspace. */
    public static GuestPath resolve(String text) {
        if (text.isEmpty()) {
            throw new IllegalArgumentException("the path is empty");
        }
        List<String> names = new ArrayList<>(text.startsWith("/") ? List.of() : WORKSPACE.names);
        for (String name : text.split("/", -1)) {
            if (name.equals("..")) {
                if (!names.isEmpty()) {
                    names.remove(names.size() - 1);
                }
            } else if (!name.isEmpty() && !name.equals(".")) {
                checkedLength(name);
                names.add(name);
            }
        }
        return new GuestPath(names);
    }

    /** Whether this is {@code folder} or lies under it. */
    public boolean startsWith(GuestPath folder) {
        return names.size() >= folder.names.size()
                && names.subList(0, folder.names.size()).equals(folder.names);
    }

    public List<String> namesBelow(GuestPath folder) {
        if (!startsWith(folder)) {
            throw new IllegalArgumentException(this + " is not under " + folder);
        }
        return names.subList(folder.names.size(), names.size());
    }

    @Override
    public String toString() {
        return "/" + String.join("/", names);
    }

    private static int checkedLength(String name) {
        if (name.isEmpty() || name.equals(".") || name.equals("..") || name.contains("/")) {
            throw new IllegalArgumentException("'" + name + "' is not a file name");
        }
        if (name.indexOf('\0') >= 0) {
            throw new IllegalArgumentException("the path contains a NUL character");
        }
        if (name.codePoints().anyMatch(c -> Character.getType(c) == Character.SURROGATE)) {
            throw new IllegalArgumentException("the path is not valid Unicode: it contains a lone surrogate");
        }
        int length = name.getBytes(UTF_8).length;
        if (length > LONGEST_NAME) {
            throw new IllegalArgumentException(
                    "a name in the path has " + length + " bytes; the limit is " + LONGEST_NAME);
        }
        return length;
    }
}
