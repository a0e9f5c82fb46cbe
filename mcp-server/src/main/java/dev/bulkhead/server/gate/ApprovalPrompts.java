package dev.bulkhead.server.gate;

import com.fasterxml.jackson.databind.node.POJONode;
import dev.bulkhead.runtime.fault.Fault;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** What the person is asked before a call that needs approval, and what the model is told if there is none. */
public final class ApprovalPrompts {
    /** Nobody can approve what they have not been shown, so a call with more is refused. */
    public static final int LONGEST = 20_000;

    /** Those that could redraw, reorder or hide a part of the question. */
    private static final Pattern UNSEEN = Pattern.compile("[\\p{Cc}\\p{Cf}\\p{Zl}\\p{Zp}&&[^\\n\\t]]");

    private ApprovalPrompts() {}

    /** Empty if the arguments are too long to show. Each line of a value is marked, so that it cannot pose as another. */
    public static Optional<String> about(String tool, Map<String, Object> arguments) {
        StringBuilder text = new StringBuilder("Allow this call of " + tool + "?");
        arguments.forEach((name, value) -> {
            String shown = value instanceof String string ? string : asJson(value);
            text.append('\n')
                    .append(name.replace('\n', ' '))
                    .append(':')
                    .append(shown.contains("\n") ? ("\n" + shown).replace("\n", "\n| ") : " " + shown);
        });
        return ifShortEnough(text.toString());
    }

    /** A question as it is put, with what cannot be seen spelled out. */
    public static Optional<String> ifShortEnough(String text) {
        return text.length() > LONGEST
                ? Optional.empty()
                : Optional.of(UNSEEN.matcher(text)
                        .replaceAll(
                                found -> String.format("<U+%04X>", found.group().codePointAt(0))));
    }

    static String asJson(@Nullable Object value) {
        return new POJONode(value).toString();
    }

    public static void requireApproval(String tool, Approval approval) {
        String why =
                switch (approval) {
                    case GRANTED -> "";
                    case DECLINED -> "The person did not approve this call. Do not repeat it unless they ask you to.";
                    case UNANSWERED -> "The person did not answer in time. Ask them whether to try again.";
                    case UNAVAILABLE ->
                        "This client cannot ask them: it does not offer MCP elicitation, or it sent the form back"
                                + " without an answer. Use a client that shows forms.";
                    case NOT_ASKED ->
                        "They were not asked, since the arguments have over " + LONGEST
                                + " characters or the policy has just changed. Try again, with shorter arguments if they were long.";
                };
        if (approval != Approval.GRANTED) {
            throw refusal(tool, why);
        }
    }

    /** For a door that has no way to put a question. */
    static Fault cannotAsk(String tool) {
        return refusal(tool, "They cannot be asked here. Call the tool from an MCP client that shows forms.");
    }

    private static Fault refusal(String tool, String why) {
        return new Fault(
                Fault.Code.DENIED,
                "Nothing was done: each call of " + tool + " needs the person's approval (approve: true). " + why);
    }
}
