package dev.bulkhead.runtime.session;

import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/** Who follows the output of each streamed job. A job keeps its id across a pause, and so its followers. */
public final class LiveOutputs {
    /** Gets a job's output without secrets. While it blocks, so does the program. */
    public interface Follower {
        /** Comes before any output, to those who followed from the first. Code in an interpreter has the pid 0. */
        void started(int pid);

        void output(boolean isError, byte[] data);

        /** What the code's runner says of its end. The guest wrote it, and it has not been cleared of secrets. */
        void replied(String reply);

        /** While a job is being stopped or paused, its last output must not wait for a follower that does not read. */
        void setHurried(boolean hurried);

        /** Whether it wants more. */
        boolean stays();
    }

    private final Map<String, List<Follower>> byJob = new ConcurrentHashMap<>();

    public void add(String job, Follower follower) {
        byJob.merge(
                job,
                List.of(follower),
                (others, one) -> Stream.concat(others.stream(), one.stream()).toList());
    }

    public void remove(String job, Follower follower) {
        byJob.computeIfPresent(job, (id, all) -> {
            List<Follower> others =
                    all.stream().filter(other -> !other.equals(follower)).toList();
            return others.isEmpty() ? null : others;
        });
    }

    public List<Follower> of(String job) {
        return byJob.getOrDefault(job, List.of());
    }
}
