package dev.bulkhead.runtime.sandbox;

import dev.bulkhead.runtime.sandbox.store.SandboxAddress;

import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.runtime.execution.Execution;
import dev.bulkhead.runtime.execution.ProgramLaunch;
import dev.bulkhead.runtime.execution.ExecutionState;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.jobs.Jobs;
import dev.bulkhead.runtime.packages.Installation;
import dev.bulkhead.runtime.packages.ToolImage;
import dev.bulkhead.runtime.packages.ToolImages;
import dev.bulkhead.runtime.session.PolicyRuntime;
import dev.bulkhead.runtime.session.ToolSession;
import dev.bulkhead.runtime.templates.Template;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/** Lends a sandbox to the jobs that run code and install packages in it. */
final class Loans {
    private final OpenSandboxes openSandboxes;
    private final Jobs<SandboxAddress> jobs;

    Loans(OpenSandboxes openSandboxes, Jobs<SandboxAddress> jobs) {
        this.openSandboxes = openSandboxes;
        this.jobs = jobs;
    }

    /** The job was let in before the jobs that were paused in its sandbox had come back. */
    private OpenSandboxes.Visit visit(CallContext context) throws IOException, InterruptedException {
        OpenSandboxes.Visit visit = openSandboxes.visit(context, true);
        try {
            jobs.requireWithinLimit(context.address());
            return visit;
        } catch (Fault full) {
            visit.close();
            throw full;
        }
    }

    Execution.Lease forCode(CallContext context) throws IOException, InterruptedException {
        OpenSandboxes.Visit visit = visit(context);
        try {
            Sandbox sandbox = visit.sandbox();
            ToolSession session = sandbox.sessions.obtain(ToolName.EXECUTE, context);
            try {
                session.useLayers(sandbox.layers(), true);
            } catch (IOException e) {
                throw session.lost(e);
            }
            return new CodeLease(visit, sandbox.sessions.benchOf(session));
        } catch (IOException | InterruptedException | RuntimeException e) {
            visit.close();
            throw e;
        }
    }

    /** A fresh VM for one call of a custom tool. */
    Execution.Lease forLaunch(CallContext context, PolicyRuntime runtime, ProgramLaunch launch)
            throws IOException, InterruptedException {
        if (!runtime.policy().program(launch.tool()).equals(Optional.of(launch.program()))) {
            throw policyChanged();
        }
        ToolImage toolImage = ToolImages.of(runtime).await(launch.tool(), context.progress());
        SandboxBerth berth = forOwnTool(context, runtime.policy().tool(launch.tool()));
        try {
            return new CodeLease(
                    berth.visit(), berth.visit().sandbox().sessions.benchOf(berth.start(toolImage, context.progress())));
        } catch (IOException | RuntimeException e) {
            berth.close();
            throw e;
        }
    }

    SandboxBerth forOwnTool(CallContext context, ToolPolicy tool) throws IOException, InterruptedException {
        OpenSandboxes.Visit visit = visit(context);
        if (!tool.enabled()
                || !tool.equals(visit.sandbox().runtime.policy().tools().get(tool.name()))) {
            visit.close();
            throw policyChanged();
        }
        return new SandboxBerth(visit, tool, context);
    }

    private static Fault policyChanged() {
        return new Fault(Fault.Code.STOPPED, "The policy has just changed. Nothing was done. Try again.");
    }

    /** Its VMs have the operator's packages, and never the sandbox's. */
    record SandboxBerth(OpenSandboxes.Visit visit, ToolPolicy tool, CallContext context) implements Berth {
        @Override
        public ToolSession start(ToolImage toolImage, Consumer<String> progress) throws IOException {
            Sandbox sandbox = visit.sandbox();
            return toolImage.loadInto(sandbox.sessions.track(
                    ToolSession.start(sandbox.runtime, sandbox.plan(tool, toolImage.template(), context), progress)));
        }

        @Override
        public List<String> drainNotes() {
            return visit.sandbox().drainNotes();
        }

        @Override
        public void close() {
            visit.close();
        }
    }

    private record CodeLease(OpenSandboxes.Visit visit, ExecutionState bench) implements Execution.Lease {
        @Override
        public List<String> drainNotes() {
            return visit.sandbox().drainNotes();
        }

        /** An ephemeral VM is never saved, so its sandbox stays held. */
        @Override
        public void started() {
            if (!bench.session().tool().ephemeral()) {
                visit.close();
            }
        }

        @Override
        public void close() {
            visit.sandbox().sessions.release(bench.session());
            visit.close();
        }
    }

    Installation.Target forInstall(CallContext context) throws IOException, InterruptedException {
        OpenSandboxes.Visit visit = visit(context);
        try {
            Sandbox sandbox = visit.sandbox();
            sandbox.requireRoomForLayer();
            // Packages must fit the system that they will be loaded into.
            Template template = sandbox.template(
                    sandbox.runtime.policy().tool(ToolName.EXECUTE).template(), context.progress());
            context.progress().accept("Waiting for an earlier install in this sandbox");
            sandbox.installing.acquire();
            context.progress().accept("");
            return new InstallTarget(visit, template);
        } catch (IOException | InterruptedException | RuntimeException e) {
            visit.close();
            throw e;
        }
    }

    private record InstallTarget(OpenSandboxes.Visit visit, Template template) implements Installation.Target {
        @Override
        public String owner() {
            return visit.sandbox().address.owner().id();
        }

        @Override
        public List<Path> layers() {
            return visit.sandbox().layers();
        }

        @Override
        public void addLayer(Path image, String asked) throws IOException {
            visit.sandbox().requireRoomForLayer();
            Threads.toCompletion(() -> {
                visit.sandbox().addLayer(image, asked);
                return image;
            });
        }

        @Override
        public void installingIn(ToolSession session) {
            visit.sandbox().sessions.track(session);
        }

        @Override
        public List<String> drainNotes() {
            return visit.sandbox().drainNotes();
        }

        @Override
        public void close() {
            visit.sandbox().installing.release();
            visit.close();
        }
    }
}
