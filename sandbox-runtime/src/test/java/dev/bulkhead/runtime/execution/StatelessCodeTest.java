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
                "cd /",
                "ls; cd /",
                "ls\ncd /",
                "ls &&\n cd /",
                "ls | read a",
                "A=1",
                "A+=1",
                "go",
                "enter",
                "c\\d /",
                "'cd' /",
                "c'd' /",
                "$X",
                "2>f cd /",
                ">f cd /",
                "! cd /",
                "{ cd /; }",
                "echo ${A:=1}",
                "echo $((A++))",
                "echo \"$[A++]\"",
                "echo ${a[i++]}",
                "ls {fd}>f",
                "sleep 1 &",
                "ls & cd /",
                "cat <(ls)",
                "f () { ls; }",
                "ls #'\ncd / #'",
                "echo $'\\''; cd /; echo \\'",
                "cat <<E\n'\nE\ncd /; echo \\'",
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
