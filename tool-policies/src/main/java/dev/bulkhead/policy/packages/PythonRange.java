package dev.bulkhead.policy.packages;

import java.math.BigInteger;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Version specifiers of PEP 440, joined by commas. The libraries that read them need Java 21. */
record PythonRange(List<Function<PythonVersion, Fit>> clauses) implements VersionRange {
    private static final Pattern CLAUSE = Pattern.compile("\\s*(==|!=|~=|<=|>=|<|>)\\s*([^\\s*]+?)(\\.\\*)?\\s*");

    static PythonRange parse(String text) {
        return new PythonRange(
                Arrays.stream(text.split(",", -1)).map(PythonRange::clause).toList());
    }

    private static Function<PythonVersion, Fit> clause(String text) {
        Matcher form = CLAUSE.matcher(text);
        IllegalArgumentException invalid =
                new IllegalArgumentException("'" + text.strip() + "' is not a comparison with a version");
        if (!form.matches()) {
            throw invalid;
        }
        String operator = form.group(1);
        PythonVersion bound = PythonVersion.parse(form.group(2)).orElseThrow(() -> invalid);
        List<BigInteger> numbers = bound.numbers();
        if (form.group(3) != null) {
            if (!operator.matches("[=!]=")
                    || bound.pre()
                    || bound.post()
                    || !bound.local().isEmpty()) {
                throw invalid;
            }
            return version -> Fit.of(version.startsWith(numbers) == operator.equals("=="));
        }
        if (operator.equals("~=") && numbers.size() < 3) {
            throw invalid;
        }
        return version -> {
            int order = version.compareTo(bound);
            boolean equal =
                    order == 0 && (bound.local().isEmpty() || bound.local().equals(version.local()));
            boolean sameRelease = version.sameRelease(bound);
            return switch (operator) {
                case "==" -> Fit.of(equal);
                case "!=" -> Fit.of(!equal);
                case "<=" -> Fit.of(order <= 0);
                case ">=" -> Fit.of(order >= 0);
                case "<" -> Fit.of(order < 0).and(doubtIf(sameRelease && version.pre() && !bound.pre()));
                case ">" -> Fit.of(order > 0).and(doubtIf(sameRelease && version.post() && !bound.post()));
                default -> Fit.of(order >= 0 && version.startsWith(numbers.subList(0, numbers.size() - 1)));
            };
        };
    }

    private static Fit doubtIf(boolean doubt) {
        return doubt ? Fit.DOUBTFUL : Fit.INSIDE;
    }

    @Override
    public Fit fit(String version) {
        return PythonVersion.parse(version)
                .map(parsed ->
                        clauses.stream().map(clause -> clause.apply(parsed)).reduce(Fit.INSIDE, Fit::and))
                .orElse(Fit.DOUBTFUL);
    }
}
