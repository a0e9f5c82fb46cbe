package dev.bulkhead.runtime.execution;

import dev.bulkhead.runtime.host.Hashes;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/**
 * Brings the shell and the interpreters of one VM up to date with {@code tools.execute.env}, which a reload may have
 * changed since they started. Only what the policy has changed is touched, so the code's own changes to the rest last.
 */
final class PolicyVariables {
    /**
     * The shell's state notes which value of each variable it was given. The host cannot keep that note: a call that
     * began before the reload may end after it, and then leaves the old state.
     */
    private static final String MARK = "__bulkhead_env_";

    private static final Pattern MARKED = Pattern.compile(MARK + "(\\w{1,128})=");

    /** What to do to an interpreter's environment. */
    record Changes(Map<String, String> set, List<String> unset) {}

    private final Map<String, String> current;
    private final Map<Language, Map<String, String>> given = new EnumMap<>(Language.class);

    PolicyVariables(Map<String, String> current) {
        this.current = current;
    }

    /** Lines to run after the shell's {@code definitions}. A removed variable goes back to its {@code usual} value. */
    String script(String definitions, Map<String, String> usual) {
        StringBuilder script = new StringBuilder("\n");
        MARKED.matcher(definitions)
                .results()
                .map(marked -> marked.group(1))
                .distinct()
                .filter(name -> !current.containsKey(name))
                .forEach(name -> script.append("[[ ! -v %1$s%2$s ]] || { builtin unset -v %1$s%2$s %2$s;%3$s }\n"
                        .formatted(MARK, name, usual.containsKey(name) ? export(name, usual.get(name)) : "")));
        current.forEach((name, value) ->
                script.append("[[ ${%1$s%2$s-} == %3$s ]] || { builtin unset -v %2$s;%4$s %1$s%2$s=%3$s; }\n"
                        .formatted(MARK, name, Hashes.name(List.of(value)), export(name, value))));
        return script.toString();
    }

    private static String export(String name, String value) {
        return " builtin export " + name + "=" + Shell.quote(value) + ";";
    }

    /** For the lasting interpreter of a language, which is taken to have them from here on. */
    synchronized Changes takeChanges(Language language, Map<String, String> usual) {
        Map<String, String> before = given.getOrDefault(language, Map.of());
        given.put(language, current);
        Map<String, String> set = new LinkedHashMap<>(current);
        set.entrySet().removeAll(before.entrySet());
        List<String> unset = new ArrayList<>();
        for (String name : before.keySet()) {
            if (!usual.containsKey(name)) {
                unset.add(name);
            } else if (!current.containsKey(name)) {
                set.put(name, usual.get(name));
            }
        }
        return new Changes(set, unset);
    }

    synchronized Map<Language, Map<String, String>> save() {
        return new EnumMap<>(given);
    }

    synchronized void load(Map<Language, Map<String, String>> saved) {
        given.putAll(saved);
    }
}
