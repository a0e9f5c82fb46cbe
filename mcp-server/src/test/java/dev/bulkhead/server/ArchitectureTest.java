package dev.bulkhead.server;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import org.junit.jupiter.api.Test;

/** Holds for all three modules, since this one's class path has them all. */
class ArchitectureTest {
    private static final JavaClasses PRODUCT = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .importPackages("dev.bulkhead");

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
                .resideOutsideOfPackages("dev.bulkhead.server.rpc", "dev.bulkhead.server.http")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("io.modelcontextprotocol..")
                .check(PRODUCT);
    }
}
