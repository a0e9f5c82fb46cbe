package dev.bulkhead.server.isolation;

/** Where the server has a control group of its own, {@code -Dbulkhead.delegated=true} insists that memory is limited. */
class ProcessIT extends Contract {
    @Override
    String defaults() {
        return "isolation: process";
    }

    @Override
    String backend() {
        return "process";
    }

    @Override
    String accelerator() {
        return "none";
    }

    @Override
    boolean savesMemory() {
        return false;
    }

    /** A disk in memory takes a failed reservation back, and so is not full afterwards. */
    @Override
    String tooLargeForOwnDisk() {
        return "No space left";
    }

    @Override
    boolean enforces(String limit) {
        return !limit.equals("memory")
                || Boolean.getBoolean("bulkhead.delegated")
                || !rig.ok("sandbox", "action", "status").toString().contains("limits.memory");
    }
}
