package dev.bulkhead.server;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.Dependency;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Holds for all three modules, since this one's class path has them all. */
class ArchitectureTest {
    private static final JavaClasses PRODUCT = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .withImportOption(location -> !location.contains("/fixtures/"))
            .importPackages("dev.bulkhead");

    /** From the top down. A package may use only those that come after it. docs/architecture.md gives their jobs. */
    private static final List<String> LAYERS = List.of("""
            server.cli server.cli.policy server.cli.serve server.cli.audit server.cli.sandbox server.cli.setup
            server.cli.common server.importing server.remote server.e2b server.http server.stdio server.console server.metrics server.operator server.auth
            server.tools server.hosted server.rpc server.protocol server.transfer server.gate
            runtime.sandbox runtime.sandbox.store runtime.tenant
            runtime.editing runtime.execution runtime.packages runtime.jobs runtime.session
            runtime.templates.building runtime.oci
            runtime.backend.firecracker runtime.backend.process runtime.backend.qemu runtime.backend.vm runtime.backend
            runtime.audit.export runtime.audit.suggest
            runtime.registry runtime.egress runtime.review runtime.mounts runtime.secrets runtime.templates
            runtime.usage runtime.audit runtime.guest runtime.net runtime.tree runtime.host runtime.fault
            policy.explain policy.loader policy policy.templates policy.tools
            policy.packages policy.egress policy.mounts policy.yaml policy.values
            """.strip().split("\\s+"));

    private static String layerOf(JavaClass type) {
        return type.getPackageName().replaceFirst("^dev\\.bulkhead\\.", "");
    }

    @Test
    void eachPackageUsesOnlyThoseBelowIt() {
        assertThat(PRODUCT.stream().map(ArchitectureTest::layerOf).distinct())
                .containsExactlyInAnyOrderElementsOf(LAYERS);
        assertThat(PRODUCT.stream()
                        .flatMap(type -> type.getDirectDependenciesFromSelf().stream())
                        .filter(use -> LAYERS.contains(layerOf(use.getTargetClass())))
                        .filter(use -> LAYERS.indexOf(layerOf(use.getTargetClass()))
                                < LAYERS.indexOf(layerOf(use.getOriginClass())))
                        .map(Dependency::getDescription))
                .isEmpty();
    }

    @Test
    void noTwoClassesShareAName() {
        assertThat(PRODUCT.stream()
                        .filter(JavaClass::isTopLevelClass)
                        .map(JavaClass::getSimpleName)
                        .filter(name -> !name.equals("package-info")))
                .doesNotHaveDuplicates();
    }

    @Test
    void onlyThoseWhoPutPartsTogetherAreGivenAWholePolicyRuntime() {
        noClasses()
                .that()
                .resideOutsideOfPackages("..runtime.tenant", "..runtime.sandbox", "..server.cli..")
                .and()
                .haveNameNotMatching(".*\\.(Tools|ToolCatalog|Gate|ServerHosting)(\\$.*)?")
                .should()
                .dependOnClassesThat()
                .haveSimpleName("PolicyRuntime")
                .check(PRODUCT);
    }

    @Test
    void packagesFormNoCycle() {
        slices().matching("dev.bulkhead.(**)").should().beFreeOfCycles().check(PRODUCT);
    }

    @Test
    void runtimeAndPolicyKnowNeitherQuarkusNorMcp() {
        noClasses()
                .that()
                .resideInAnyPackage("dev.bulkhead.runtime..", "dev.bulkhead.policy..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("io.quarkus..", "jakarta..", "io.modelcontextprotocol..")
                .check(PRODUCT);
    }

    @Test
    void onlyTheTransportsKnowTheSdk() {
        noClasses()
                .that()
                .resideOutsideOfPackages(
                        "dev.bulkhead.server.rpc", "dev.bulkhead.server.http", "dev.bulkhead.server.remote")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("io.modelcontextprotocol..")
                .check(PRODUCT);
    }
}
