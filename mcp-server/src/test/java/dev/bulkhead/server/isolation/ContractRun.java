package dev.bulkhead.server.isolation;

import static org.junit.platform.engine.discovery.DiscoverySelectors.selectClass;
import static org.junit.platform.engine.discovery.DiscoverySelectors.selectMethod;

import java.util.stream.Stream;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.launcher.EngineFilter;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.core.LauncherConfig;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/** Runs this package's classes, given as CLASS or CLASS#METHOD, without Maven, which is too slow for the lab. */
public final class ContractRun implements TestExecutionListener {
    private int passed;
    private int failed;
    private int skipped;

    private ContractRun() {}

    public static void main(String[] names) {
        ContractRun run = new ContractRun();
        LauncherFactory.create(LauncherConfig.builder()
                        .enableLauncherSessionListenerAutoRegistration(false)
                        .enableLauncherDiscoveryListenerAutoRegistration(false)
                        .enableTestExecutionListenerAutoRegistration(false)
                        .build())
                .execute(
                        LauncherDiscoveryRequestBuilder.request()
                                .filters(EngineFilter.includeEngines("junit-jupiter"))
                                .selectors(Stream.of(names)
                                        .map(name -> ContractRun.class.getPackageName() + "." + name)
                                        .map(name -> name.contains("#") ? selectMethod(name) : selectClass(name))
                                        .toList())
                                .build(),
                        run);
        System.out.printf("%d passed, %d failed, %d skipped%n", run.passed, run.failed, run.skipped);
        System.exit(run.failed == 0 && run.passed + run.skipped > 0 ? 0 : 1);
    }

    @Override
    public void executionStarted(TestIdentifier test) {
        if (test.isContainer() && test.getSource().isPresent()) {
            System.out.println(test.getDisplayName());
        }
    }

    @Override
    public void executionSkipped(TestIdentifier test, String reason) {
        skipped++;
        System.out.println("SKIPPED " + test.getDisplayName() + ": " + reason);
    }

    @Override
    public void executionFinished(TestIdentifier test, TestExecutionResult result) {
        if (result.getStatus() == TestExecutionResult.Status.ABORTED) {
            executionSkipped(
                    test, result.getThrowable().map(Throwable::getMessage).orElse(""));
        } else if (result.getStatus() == TestExecutionResult.Status.FAILED) {
            failed++;
            System.out.println("  FAILED " + test.getDisplayName());
            result.getThrowable().ifPresent(ContractRun::explain);
        } else if (test.isTest()) {
            passed++;
            System.out.println("  ok " + test.getDisplayName());
        }
    }

    private static void explain(Throwable failure) {
        System.out.println(failure);
        Stream.of(failure.getStackTrace())
                .filter(frame -> frame.getClassName().startsWith("dev.bulkhead."))
                .forEach(frame -> System.out.println("    at " + frame));
        Stream.concat(Stream.ofNullable(failure.getCause()), Stream.of(failure.getSuppressed()))
                .forEach(ContractRun::explain);
    }
}
