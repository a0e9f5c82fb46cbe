package dev.bulkhead.runtime.sandbox.store;

import dev.bulkhead.runtime.fault.Fault;
import java.util.regex.Pattern;

/** The name of a sandbox or of a snapshot. It is safe as a file's name. */
public record SandboxName(String text) {
    private static final Pattern FORM = Pattern.compile("[A-Za-z0-9][A-Za-z0-9_.-]{0,63}");

    public static final SandboxName DEFAULT = new SandboxName("default");

    public SandboxName {
        if (!FORM.matcher(text).matches()) {
            throw new Fault(
                    Fault.Code.INVALID_ARGUMENT,
                    "\"" + text.substring(0, Math.min(text.length(), 80))
                            + "\" is not a valid name. Use 1 to 64 letters,"
                            + " digits, dots, hyphens and underscores, beginning with a letter or a digit.");
        }
    }

    static boolean isValid(String text) {
        return FORM.matcher(text).matches();
    }

    @Override
    public String toString() {
        return text;
    }
}
