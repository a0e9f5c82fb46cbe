package dev.bulkhead.policy.mounts;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bulkhead.policy.values.GuestPath;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

public class MountTest {
    public static Mount hiding(String glob) {
        return Mount.parseFlag("/h:/m").hiding(List.of(HideGlob.parse(glob)));
    }

    @ParameterizedTest
    @CsvSource(textBlock = """
            .env,           a/b/.env,              a/b/.envs
            .env,           .ENV/inside,           env
            .env,           .env.,                 .env.x
            .env,           .e\u200Cnv,            .e-nv
            *.pem,          a/.pem,                a.pem2
            secrets/,       a/secrets/k,           a/secret/k
            **/k?y,         a/key,                 a/ky
            id_[!a-c]*,     id_rsa,                id_bsa
            caf\u00e9,      CAFE\u0301,            cafe
            key,            \u212Aey,              hey
            stra\u00dfe,    STRASSE,               strase
            /top,           top/x,                 a/top
            conf/prod.yml,  conf/prod.yml,         a/conf/prod.yml
            a/**/z,         a/z,                   b/a/z
            a/**/z,         a/b/c/z/d,             a/b/c
            **/a/b,         x/a/b,                 x/a/c/b
            logs/**,        logs/a/b,              logs
            """)
    void aGlobHidesItsPathsOnly(String glob, String hidden, String visible) {
        Mount mount = hiding(glob);
        assertThat(mount.hiddenBy(List.of(hidden.split("/")))).contains(glob);
        assertThat(mount.hiddenBy(List.of(visible.split("/")))).isEmpty();
        assertThat(mount.hiddenBy(List.of())).isEmpty();
    }

    @Test
    @Timeout(60)
    void hostileNamesDoNotMakeMatchingBacktrack() {
        Mount mount = hiding("**/a*/".repeat(12) + "*a".repeat(30) + "b");
        assertThat(mount.hiddenBy(Collections.nCopies(200, "a".repeat(255)))).isEmpty();
    }

    @Test
    void theFlagIsReadOnlyUnlessItSaysOtherwise() {
        assertThat(Mount.parseFlag("/a:b:/src"))
                .isEqualTo(Mount.of(Path.of("/a:b"), GuestPath.parse("/src"), Access.READ_ONLY));
        assertThat(Mount.parseFlag(".:/workspace:rw"))
                .isEqualTo(Mount.of(Path.of("").toAbsolutePath(), GuestPath.WORKSPACE, Access.READ_WRITE));
        for (String flag : List.of("/a", "/a:src", ":/src", "/a:/src:write")) {
            assertThatThrownBy(() -> Mount.parseFlag(flag)).hasMessageContaining("HOST:GUEST[:ro|rw|review]");
        }
    }

    @Test
    void guestPathsAreBoundedAndWellFormed() {
        assertThat(GuestPath.resolve("a//./b/../" + "\u00e9".repeat(127)).namesBelow(GuestPath.WORKSPACE))
                .hasSize(2);
        assertThat(GuestPath.parse("/workspace2").startsWith(GuestPath.WORKSPACE))
                .isFalse();
        assertThatThrownBy(() -> GuestPath.resolve("\u00e9".repeat(128))).hasMessageContaining("the limit is 255");
        assertThatThrownBy(() -> GuestPath.resolve("a/".repeat(2048))).hasMessageContaining("the limit is 4095");
        assertThatThrownBy(() -> GuestPath.resolve("a\0/..")).hasMessageContaining("NUL");
        assertThatThrownBy(() -> GuestPath.resolve("\uD800")).hasMessageContaining("lone surrogate");
        assertThatThrownBy(() -> GuestPath.parse("")).hasMessageContaining("empty");
    }
}
