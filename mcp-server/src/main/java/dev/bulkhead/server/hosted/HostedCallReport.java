package dev.bulkhead.server.hosted;

import dev.bulkhead.runtime.jobs.Task;
import dev.bulkhead.server.protocol.ToolResult;
import java.util.Optional;

/** What has come of a call to a hosted server: its result, or the job under which the call goes on. */
public record HostedCallReport(Optional<ToolResult> result, Optional<String> job, String status)
        implements Task.Report {}
