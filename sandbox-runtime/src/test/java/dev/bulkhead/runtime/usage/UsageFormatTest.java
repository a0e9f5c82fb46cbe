package dev.bulkhead.runtime.usage;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class UsageFormatTest {
    private static final String SAMPLE = """
            {"v":1,"kind":"sums","first_hour":5,"end_hour":7,"damaged":1}
            {"v":1,"kind":"used","tenant":"red","user":"one","name":"work","hours":[[5,2,1,18446744073709551616,3,4,5]]}
            {"v":1,"kind":"ran","tenant":"red","user":"one","name":"work","from":10,"to":20,"cpus":2,"memory_bytes":3,"sent_bytes":4,"received_bytes":5}
            {"v":1,"kind":"stores","tenant":"red","user":"\\u00E9","name":"saved","snapshot":true,"since":30,"bytes":6}
            """;
    private static final Account WORK = new Account("red", "one", "work", false);
    private static final Account SAVED = new Account("red", "\u00e9", "saved", true);
    private static final UsageLines.Header HEADER = new UsageLines.Header(5, 7, 1);
    private static final Amounts USED = new Amounts(BigInteger.ONE, BigInteger.TWO.pow(64), big(3), big(4), big(5));

    private static BigInteger big(long number) {
        return BigInteger.valueOf(number);
    }

    @Test
    void eachKindOfLineIsRead(@TempDir Path folder) throws IOException {
        Path file = Files.writeString(folder.resolve("sums.jsonl"), SAMPLE);
        List<List<Object>> added = new ArrayList<>();
        UsageMeter meter =
                new UsageMeter((account, first, hours, each) -> added.add(List.of(account, first, hours, each)));

        assertThat(UsageLines.readHeader(file)).isEqualTo(HEADER);
        assertThat(UsageLines.replay(file, meter, kind -> true)).isZero();
        assertThat(added)
                .containsExactly(
                        List.of(WORK, 5L, 2L, USED),
                        List.of(WORK, 0L, 1L, new Amounts(big(20), big(30), big(0), big(0), big(0))),
                        List.of(WORK, 0L, 1L, new Amounts(big(0), big(0), big(0), big(4), big(5))));
        assertThat(meter.levels()).isEqualTo(Map.of(SAVED, new UsageMeter.Level(30, 6)));
    }

    @Test
    void eachKindOfLineIsWrittenInAscii() throws IOException {
        assertThat(List.of(
                        UsageLines.header(HEADER),
                        UsageLines.used(WORK, List.of(Map.entry(new UsageLines.Hours(5, 2), USED))),
                        UsageLines.ran(WORK, 10, 20, 2, 3, 4, 5),
                        UsageLines.stores(SAVED, 30, 6)))
                .map(line -> new String(line, UTF_8))
                .isEqualTo(SAMPLE.lines().map(line -> line + "\n").toList());
    }
}
