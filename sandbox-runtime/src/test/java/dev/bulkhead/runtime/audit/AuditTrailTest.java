package dev.bulkhead.runtime.audit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import dev.bulkhead.runtime.fault.Fault;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class AuditTrailTest {
    private final List<AuditEvent> log = new ArrayList<>();
    private boolean full;

    private final AuditTrail trail = new AuditTrail(
            event -> {
                if (full) {
                    throw new Fault(Fault.Code.STORAGE_FAILED, "the disk is full");
                }
                log.add(event);
            },
            AuditScope.of("red", "one"),
            text -> text.replace("hunter2", "[redacted]"));

    private AuditEvent lookup(String name, boolean allowed) {
        return trail.event(EventType.NET_LOOKUP).with("name", name).with("allowed", allowed);
    }

    private List<AuditEvent> of(EventType type) {
        return log.stream().filter(event -> event.type() == type).toList();
    }

    @Test
    void aFloodIsSummedUpWithNothingLostFromTheCount() {
        try (AuditTrail.Stay unused = trail.enter("call-1")) {
            for (int i = 0; i < 10_000; i++) {
                trail.note(lookup(i + ".test", false));
            }
        }
        assertThat(of(EventType.NET_LOOKUP)).hasSizeBetween(AuditTrail.BURST, 2 * AuditTrail.BURST);
        long summed = of(EventType.SUMMARY).stream()
                .mapToLong(event -> (Long) event.data().get("denied"))
                .sum();
        assertThat(summed + of(EventType.NET_LOOKUP).size()).isEqualTo(10_000);
        assertThat(log).allMatch(event -> event.scope().call().equals("call-1"));
    }

    @Test
    void aFloodOfAllowedEventsDoesNotHideADenial() {
        for (int i = 0; i < 10_000; i++) {
            trail.note(lookup(i + ".test", true));
        }
        trail.note(lookup("forbidden.test", false));
        assertThat(log).last().matches(event -> event.data().containsValue("forbidden.test"));
    }

    @Test
    void aFactIsToldOnceInEachCall() {
        for (String call : List.of("call-1", "call-2")) {
            try (AuditTrail.Stay unused = trail.enter(call)) {
                trail.noteOnce(lookup("a.test", true));
                trail.noteOnce(lookup("a.test", true));
            }
        }
        assertThat(log).extracting(event -> event.scope().call()).containsExactly("call-1", "call-2");
    }

    @Test
    void anEventAmongSeveralCallsNamesThemAll() {
        try (AuditTrail.Stay unused = trail.enter("call-1")) {
            try (AuditTrail.Stay unused2 = trail.enter("call-2")) {
                trail.note(lookup("a.test", true));
            }
            trail.note(lookup("b.test", true));
        }
        assertThat(log)
                .extracting(event -> event.scope().call(), event -> event.data().get("calls"))
                .containsExactly(tuple("call-2", List.of("call-1", "call-2")), tuple("call-1", null));
    }

    @Test
    void secretsAreTakenOutOfEventsAndSummaries() {
        for (int i = 0; i < 1000; i++) {
            trail.note(lookup("hunter2.test", false).with("more", List.of(Map.of("hunter2", "hunter2"))));
        }
        trail.close();
        assertThat(of(EventType.SUMMARY)).isNotEmpty();
        assertThat(log.toString()).contains("[redacted].test").doesNotContain("hunter2");
    }

    @Test
    void whileTheLogIsUnwritableNothingNewIsAllowedAndWhatHappenedIsToldLater() {
        full = true;
        trail.note(lookup("a.test", true));
        assertThatThrownBy(trail::requireWritable).hasMessage("the disk is full");
        assertThatThrownBy(() -> trail.require(trail.event(EventType.NET_CONNECT)))
                .hasMessage("the disk is full");
        full = false;
        trail.require(trail.event(EventType.NET_CONNECT));
        assertThat(log).extracting(AuditEvent::type).containsExactly(EventType.SUMMARY, EventType.NET_CONNECT);
        assertThat(log.get(0).data()).containsEntry("count", 1L).containsEntry("examples", List.of("a.test"));
    }
}
