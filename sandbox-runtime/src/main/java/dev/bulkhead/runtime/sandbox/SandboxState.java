package dev.bulkhead.runtime.sandbox;

/**
 * Where a sandbox is in its life cycle, as one process sees it, and the only moves between those states. A copy is a
 * pause and an opening under one lease, and so is a change of policy. A deletion and a restore follow a stop.
 */
enum SandboxState {
    /** It is on disk, or another process has it, or there is none. */
    STORED,
    /** It is being made or read, and its saved VM resumed. */
    OPENING,
    RUNNING,
    /** Its execute VM is being saved. */
    PAUSING,
    /** Its VMs are being ended unsaved. */
    STOPPING;

    enum Move {
        OPEN(STORED, OPENING, false),
        OPENED(OPENING, RUNNING, false),
        OPEN_FAILED(OPENING, STORED, false),
        PAUSE(RUNNING, PAUSING, true),
        PAUSED(PAUSING, STORED, true),
        PAUSE_FAILED(PAUSING, RUNNING, true),
        STOP(RUNNING, STOPPING, true),
        STOPPED(STOPPING, STORED, true);

        private final SandboxState from;
        private final SandboxState to;
        private final boolean needsSoleUse;

        Move(SandboxState from, SandboxState to, boolean needsSoleUse) {
            this.from = from;
            this.to = to;
            this.needsSoleUse = needsSoleUse;
        }
    }

    /** {@code soleUse} says whether the mover has an exclusive lease, and all who shared the sandbox have left. */
    SandboxState after(Move move, boolean soleUse) {
        if (move.from != this || (move.needsSoleUse && !soleUse)) {
            throw new IllegalStateException(
                    "a sandbox cannot " + move + " from " + this + (soleUse ? "" : " while others may use it"));
        }
        return move.to;
    }
}
