package dev.bulkhead.runtime.sandbox;

import dev.bulkhead.policy.ToolName;
import dev.bulkhead.policy.ToolPolicy;
import dev.bulkhead.runtime.execution.Execution;
import dev.bulkhead.runtime.execution.Launch;
import dev.bulkhead.runtime.execution.Workbench;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.jobs.Jobs;
import dev.bulkhead.runtime.packages.Installation;
import dev.bulkhead.runtime.packages.Kit;
import dev.bulkhead.runtime.packages.Kits;
import dev.bulkhead.runtime.session.Platform;
import dev.bulkhead.runtime.session.ToolSession;
import dev.bulkhead.runtime.templates.Template;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/** Lends a sandbox to the jobs that run code and install packages in it. */
final class Loans {
    private final Custody custody;
    private final Jobs<Address> jobs;

    Loans(Custody custody, Jobs<Address> jobs) {
        this.custody = custody;
        this.jobs = jobs;
    }

    /** The job was let in before the jobs that were paused in its sandbox had come back. */
    private Custody.Visit visit(Errand errand) throws IOException, InterruptedException {
        Custody.Visit visit = custody.visit(errand, true);
        try {
            jobs.requireWithinLimit(errand.address());
            return visit;
        } catch (Fault full) {
            visit.close();
            throw full;
        }
    }

    Execution.Lease forCode(Errand errand) throws IOException, InterruptedException {
        Custody.Visit visit = visit(errand);
        try {
            Sandbox sandbox = visit.sandbox();
            ToolSession session = sandbox.sessions.obtain(ToolName.EXECUTE, errand);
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
    Execution.Lease forLaunch(Errand errand, Platform platform, Launch launch)
            throws IOException, InterruptedException {
        if (!platform.policy().program(launch.tool()).equals(Optional.of(launch.program()))) {
            throw policyChanged();
        }
        Kit kit = Kits.of(platform).await(launch.tool(), errand.progress());
        SandboxBerth berth = forOwnTool(errand, platform.policy().tool(launch.tool()));
        try {
            return new CodeLease(
                    berth.visit(), berth.visit().sandbox().sessions.benchOf(berth.start(kit, errand.progress())));
        } catch (IOException | RuntimeException e) {
            berth.close();
            throw e;
        }
    }

    SandboxBerth forOwnTool(Errand errand, ToolPolicy tool) throws IOException, InterruptedException {
        Custody.Visit visit = visit(errand);
        if (!tool.enabled()
                || !tool.equals(visit.sandbox().platform.policy().tools().get(tool.name()))) {
            visit.close();
            throw policyChanged();
        }
        return new SandboxBerth(visit, tool, errand);
    }

    private static Fault policyChanged() {
        return new Fault(Fault.Code.STOPPED, "The policy has just changed. Nothing was done. Try again.");
    }

    /** Its VMs have the operator's packages, and never the sandbox's. */
    record SandboxBerth(Custody.Visit visit, ToolPolicy tool, Errand errand) implements Berth {
        @Override
        public ToolSession start(Kit kit, Consumer<String> progress) throws IOException {
            Sandbox sandbox = visit.sandbox();
            return kit.loadInto(sandbox.sessions.track(
                    ToolSession.start(sandbox.platform, sandbox.plan(tool, kit.template(), errand), progress)));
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

    private record CodeLease(Custody.Visit visit, Workbench bench) implements Execution.Lease {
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

    Installation.Target forInstall(Errand errand) throws IOException, InterruptedException {
        Custody.Visit visit = visit(errand);
        try {
            Sandbox sandbox = visit.sandbox();
            sandbox.requireRoomForLayer();
            // Packages must fit the system that they will be loaded into.
            Template template = sandbox.template(
                    sandbox.platform.policy().tool(ToolName.EXECUTE).template(), errand.progress());
            errand.progress().accept("Waiting for an earlier install in this sandbox");
            sandbox.installing.acquire();
            errand.progress().accept("");
            return new InstallTarget(visit, template);
        } catch (IOException | InterruptedException | RuntimeException e) {
            visit.close();
            throw e;
        }
    }

    private record InstallTarget(Custody.Visit visit, Template template) implements Installation.Target {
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
