package dev.bulkhead.runtime.mounts;

/** The caches that programs try to write wherever they read, and do without in silence. */
public final class OptionalWrites {
    private OptionalWrites() {}

    /** Python keeps compiled modules beside their source, and {@code git status} refreshes the index. */
    public static boolean includes(String guestPath) {
        return (guestPath + "/").contains("/__pycache__/") || guestPath.endsWith("/.git/" + IndexViews.LOCK);
    }
}
