package dev.bulkhead.server.cli.common;

import dev.bulkhead.runtime.audit.Printable;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Rows of text and numbers, for a terminal or for a spreadsheet. */
public record TextTable(List<String> headings, List<List<Object>> rows) {
    /** Where a spreadsheet could begin a formula: at a cell's start, or after a semicolon, which some take for a comma. */
    private static final Pattern FORMULA = Pattern.compile("(^|;)(?=[\\s\"]*[-=+@\\uFF0D\\uFF1D\\uFF0B\\uFF20])");

    /** Numbers stand to the right. */
    public String text() {
        List<List<String>> cells = new ArrayList<>(List.of(headings));
        rows.forEach(row -> cells.add(row.stream().map(TextTable::shown).toList()));
        List<StringBuilder> lines =
                cells.stream().map(row -> new StringBuilder()).toList();
        for (int i = 0; i < headings.size(); i++) {
            int column = i;
            int width = cells.stream()
                    .mapToInt(row -> row.get(column).length())
                    .max()
                    .orElse(0);
            boolean numbers = rows.stream().anyMatch(row -> row.get(column) instanceof Number);
            for (int row = 0; row < cells.size(); row++) {
                String cell = cells.get(row).get(column);
                String gap = " ".repeat(width - cell.length());
                lines.get(row).append(numbers ? gap + cell : cell + gap).append("  ");
            }
        }
        return lines.stream()
                .map(line -> line.toString().stripTrailing() + "\n")
                .collect(Collectors.joining());
    }

    /** As RFC 4180 has it. */
    public String csv() {
        StringBuilder csv = new StringBuilder(String.join(",", headings)).append("\r\n");
        rows.forEach(row -> csv.append(row.stream().map(TextTable::field).collect(Collectors.joining(",")))
                .append("\r\n"));
        return csv.toString();
    }

    private static String field(Object value) {
        return value instanceof Number
                ? shown(value)
                : '"' + FORMULA.matcher(shown(value)).replaceAll("$1'").replace("\"", "\"\"") + '"';
    }

    private static String shown(Object value) {
        return value instanceof BigDecimal number ? number.toPlainString() : Printable.text(value.toString());
    }
}
