package dev.bulkhead.runtime.execution;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class StatelessCodeTest {
    private static final ShellState STATE =
            new ShellState("builtin cd -- /", "alias go='cd /'\nenter () \n{ \n    cd /\n}\n", "", "");

    @ParameterizedTest
    @ValueSource(
            strings = {
                "/bin/true",
                "cd /src && make",
                "git status --short && ls -la ~/a\\ b *.py\n",
                "pytest -x 2>&1 | tail -n 20; echo \"$? ${HOME}\" >out",
                "grep -r 'a; cd $(b)' . </dev/null || true"
            })
    void programsWithPlainArgumentsChangeNothing(String code) {
        assertThat(StatelessCode.matches(code, STATE)).isTrue();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "umask 0",
                "ls; umask 0",
                "ls\numask 0",
                "ls &&\n umask 0",
                "ls | read a",
                "A=1",
                "A+=1",
                "go",
                "enter",
                "um\\ask 0",
                "'umask' 0",
                "u'mask' 0",
                "$X",
                "2>f umask 0",
                ">f umask 0",
                "! umask 0",
                "{ umask 0; }",
                "echo ${A:=1}",
                "echo $((A++))",
                "echo \"$[A++]\"",
                "echo ${a[i++]}",
                "ls {fd}>f",
                "sleep 1 &",
                "ls & umask 0",
                "cat <(ls)",
                "f () { ls; }",
                "ls #'\numask 0 #'",
                "echo $'\\''; umask 0; echo \\'",
                "cat <<E\n'\nE\numask 0; echo \\'",
                "printf -v A 1"
            })
    void anythingElseMay(String code) {
        assertThat(StatelessCode.matches(code, STATE)).isFalse();
    }

    @Test
    void soMayAnyCodeUnderATrap() {
        assertThat(StatelessCode.matches("ls", new ShellState("", "", "", "trap -- 'N=1' SIGCHLD\n")))
                .isFalse();
    }
}
