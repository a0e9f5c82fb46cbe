package dev.bulkhead.runtime.templates;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.host.Hashes;
import java.io.IOException;
import org.junit.jupiter.api.Test;

class BaseRecipeTest {
    /** Another recipe makes every host build the base again, and each template on it, and gives them all new ids. */
    @Test
    void theRecipeIsThatOfBasesThatAreAlreadyBuilt() throws IOException {
        assertThat(Hashes.name(TemplateRecipe.of("base").inputs())).isEqualTo("8fcfb5445bfb92953a808fe2c6e9c023");
    }
}
