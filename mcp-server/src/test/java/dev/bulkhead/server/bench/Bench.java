package dev.bulkhead.server.bench;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.bulkhead.server.support.Rig;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** {@code ./bulkhead bench [--json] [GROUP...]}. It ends with 1 if a target is missed. */
public final class Bench {
    private interface Group {
        void measure(Figures figures) throws Exception;
    }

    private Bench() {}

    /** A client's threads would keep the JVM alive after a failure. */
    public static void main(String[] arguments) {
        try {
            run(arguments);
        } catch (Exception | AssertionError e) {
            System.getLogger(Bench.class.getName()).log(System.Logger.Level.ERROR, "The bench failed", e);
            System.exit(2);
        }
    }

    private static void run(String[] arguments) throws Exception {
        Map<String, Group> groups = new LinkedHashMap<>();
        groups.put("calls", WarmCalls::measure);
        groups.put("starts", Starts::measure);
        groups.put("pause", Pauses::measure);
        groups.put("files", SharedFiles::measure);
        groups.put("tree", SourceTree::measure);
        groups.put("many", ManyFiles::measure);
        groups.put("installs", Installs::measure);
        groups.put("work", RealWork::measure);
        groups.put("transfers", Transfers::measure);
        groups.put("e2b", E2bCalls::measure);
        groups.put("idle", Idle::measure);
        groups.put("scale", Scale::measure);
        groups.put("process", ProcessMode::measure);
        List<String> chosen = new ArrayList<>(List.of(arguments));
        boolean json = chosen.remove("--json");
        if (!groups.keySet().containsAll(chosen)) {
            System.err.println("usage: bulkhead bench [--json] [GROUP...], where the groups are "
                    + String.join(", ", groups.keySet()));
            System.exit(2);
        }
        String accelerator;
        try (Rig rig = new Rig().start()) {
            rig.out("true");
            accelerator = rig.ok("sandbox", "action", "status")
                    .at("/vms/0/accelerator")
                    .asText();
        }
        PrintStream lines = json ? System.err : System.out;
        lines.println(
                "Accelerator: " + accelerator + ". JDK " + Runtime.version().feature() + ".");
        Figures figures = new Figures(lines);
        for (String name : chosen.isEmpty() ? groups.keySet() : chosen) {
            groups.get(name).measure(figures);
        }
        if (json) {
            System.out.println(new ObjectMapper()
                    .writerWithDefaultPrettyPrinter()
                    .writeValueAsString(Map.of(
                            "accelerator",
                            accelerator,
                            "jdk",
                            Runtime.version().feature(),
                            "figures",
                            figures.rows())));
        }
        System.exit(figures.allMet() ? 0 : 1);
    }
}
