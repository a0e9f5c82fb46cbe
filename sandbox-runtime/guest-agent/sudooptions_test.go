package main

import (
	"reflect"
	"strings"
	"testing"
)

func TestSudoTakesItsUsualForms(t *testing.T) {
	id := []string{"id", "-u"}
	for line, want := range map[string]sudoOptions{
		"id -u":                         {command: id},
		"-nHEu nobody id -u":            {command: id, user: "nobody", setHome: true, keepAll: true},
		"-unobody --group=adm -- id -u": {command: id, user: "nobody", group: "adm"},
		"-k -S -p x --chdir /tmp id -u": {command: id, folder: "/tmp"},
		"--preserve-env=A,B C=1 id -u":  {command: id, keep: []string{"A", "B"}, variables: []string{"C=1"}},
		"--preserve-env ./a=b":          {command: []string{"./a=b"}, keepAll: true},
		"--login":                       {login: true},
		"-v":                            {idle: true},
	} {
		if got, err := parseSudo(strings.Fields(line)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", line, got, err)
		}
	}
}

func TestSudoNamesWhatItCannotTake(t *testing.T) {
	for line, want := range map[string]string{"": "usage", "-u": "-u needs", "-e f": "no option -e", "--edit f": "no option --edit"} {
		if _, err := parseSudo(strings.Fields(line)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", line, err)
		}
	}
}
