package main

import (
	"errors"
	"fmt"
	"strings"
)

const (
	loginShell = "/bin/bash"
	sudoUsage  = "usage: sudo [-bEHiklnSsVv] [-D folder] [-g group] [-u user] [--preserve-env=names] [NAME=value]... command"
)

type sudoOptions struct {
	user, group, folder                        string
	keepAll, setHome, login, shell, background bool
	keep, variables, command                   []string
	// answer is printed in place of running a command.
	answer string
	// idle says that the options were only about passwords, of which there are none.
	idle bool
}

var sudoLetters = map[string]byte{
	"askpass": 'A', "background": 'b', "chdir": 'D', "preserve-env": 'E', "group": 'g', "set-home": 'H', "help": 'h',
	"login": 'i', "remove-timestamp": 'K', "reset-timestamp": 'k', "list": 'l', "non-interactive": 'n', "prompt": 'p',
	"stdin": 'S', "shell": 's', "user": 'u', "version": 'V', "validate": 'v',
}

func parseSudo(words []string) (o sudoOptions, err error) {
	for len(words) > 0 && err == nil && o.command == nil {
		word := words[0]
		words = words[1:]
		name, value, hasValue := strings.Cut(strings.TrimPrefix(word, "--"), "=")
		switch {
		case word == "--":
			o.command = append([]string{}, words...)
		case name == "preserve-env" && hasValue:
			o.keep = append(o.keep, strings.Split(value, ",")...)
		case strings.HasPrefix(word, "--") && sudoLetters[name] == 0:
			err = fmt.Errorf("this sudo has no option %s\n%s", word, sudoUsage)
		case strings.HasPrefix(word, "--"):
			words, err = o.takeLetters(string(sudoLetters[name])+value, words)
		case len(word) > 1 && word[0] == '-':
			words, err = o.takeLetters(word[1:], words)
		case hasValue && name != "" && !strings.Contains(name, "/"):
			o.variables = append(o.variables, word)
		default:
			o.command = append([]string{word}, words...)
		}
	}
	runs := len(o.command) > 0 || o.login || o.shell
	o.idle = o.idle && !runs
	if err == nil && !runs && !o.idle && o.answer == "" {
		err = errors.New(sudoUsage)
	}
	return o, err
}

// takeLetters returns the words that the options have not used.
func (o *sudoOptions) takeLetters(letters string, words []string) ([]string, error) {
	var prompt string
	valued := map[rune]*string{'D': &o.folder, 'g': &o.group, 'p': &prompt, 'u': &o.user}
	flags := map[rune]*bool{'b': &o.background, 'E': &o.keepAll, 'H': &o.setHome, 'i': &o.login, 's': &o.shell,
		'K': &o.idle, 'k': &o.idle, 'v': &o.idle, 'A': new(bool), 'n': new(bool), 'S': new(bool)}
	answers := map[rune]string{'h': sudoUsage, 'l': "(ALL : ALL) NOPASSWD: ALL", 'V': "Bulkhead's sudo"}
	for at, letter := range letters {
		switch {
		case valued[letter] != nil && at+1 < len(letters):
			*valued[letter] = letters[at+1:]
			return words, nil
		case valued[letter] != nil && len(words) == 0:
			return nil, fmt.Errorf("the option -%c needs a value", letter)
		case valued[letter] != nil:
			*valued[letter] = words[0]
			return words[1:], nil
		case flags[letter] != nil:
			*flags[letter] = true
		case answers[letter] != "":
			o.answer = answers[letter]
		default:
			return nil, fmt.Errorf("this sudo has no option -%c\n%s", letter, sudoUsage)
		}
	}
	return words, nil
}

// commandLine gives a shell its command as sudo does: with everything escaped but the dollar sign.
func (o *sudoOptions) commandLine(callersShell string) []string {
	if !o.login && !o.shell {
		return o.command
	}
	line := []string{loginShell}
	if o.login {
		line = append(line, "--login")
	} else if callersShell != "" {
		line[0] = callersShell
	}
	var words []string
	for _, word := range o.command {
		var escaped []byte
		for _, next := range []byte(word) {
			if next == '\n' {
				escaped = append(escaped, "'\n'"...)
			} else if strings.IndexByte(" \t!\"#&'()*;<=>?[\\]^`{|}~", next) >= 0 {
				escaped = append(escaped, '\\', next)
			} else {
				escaped = append(escaped, next)
			}
		}
		if word == "" {
			escaped = []byte("''")
		}
		words = append(words, string(escaped))
	}
	if len(words) > 0 {
		line = append(line, "-c", strings.Join(words, " "))
	}
	return line
}
