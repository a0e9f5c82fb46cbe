package dev.bulkhead.runtime.host;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class JsonRecordsTest {
    record Sample(
            Instant made,
            String name,
            long size,
            List<String> notes,
            Map<String, String> ids,
            Optional<Instant> revoked,
            OptionalInt code) {
        public boolean isEmpty() {
            return size == 0;
        }
    }

    @TempDir
    Path folder;

    private Path file(String fields) throws IOException {
        return Files.writeString(folder.resolve("sample.json"), "{\"format\":1" + fields.replace('\'', '"') + "}");
    }

    @Test
    void absentAndNullFieldsAreEmptyAndUnknownOnesAreIgnored() throws IOException {
        Sample empty = new Sample(Instant.EPOCH, "", 0, List.of(), Map.of(), Optional.empty(), OptionalInt.empty());
        for (String rest : List.of("'later':{}", "'name':null,'size':null,'notes':null,'ids':null,'revoked':null")) {
            assertThat(StoredJson.read(file(",'made':'1970-01-01T00:00:00Z'," + rest), 1, Sample.class))
                    .isEqualTo(empty);
        }
    }

    @Test
    void timesAreTextAndEmptyOptionalsAreLeftOut() throws IOException {
        Path file = folder.resolve("sample.json");
        Sample sample = new Sample(Instant.MAX, "", 1, List.of(), Map.of(), Optional.empty(), OptionalInt.empty());
        StoredJson.write(file, 1, sample);
        assertThat(StoredJson.read(file, 1).toString().replace('"', '\''))
                .isEqualTo("{'format':1,'made':'+1000000000-12-31T23:59:59.999999999Z','name':'','size':1,"
                        + "'notes':[],'ids':{}}");
        assertThat(StoredJson.read(file, 1, Sample.class)).isEqualTo(sample);
    }

    @Test
    void aFileThatDoesNotFitItsRecordIsDamaged() throws IOException {
        String made = ",'made':'1970-01-01T00:00:00Z'";
        for (String fields : List.of("", ",'made':'soon'", made + ",'name':[]", made + ",'notes':[null]")) {
            Path file = file(fields);
            assertThat(StoredJson.readIfIntact(file, 1, Sample.class))
                    .as(fields)
                    .isEmpty();
            assertThatThrownBy(() -> StoredJson.read(file, 1, Sample.class)).hasMessageContaining("is damaged");
        }
    }
}
