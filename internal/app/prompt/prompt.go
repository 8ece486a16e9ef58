// Package prompt asks the user questions, at a terminal or through a pipe.
package prompt

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/mcpherd/mcpherd/internal/base/printable"
)

const maxAnswer = 1 << 20

// A Prompter reads one line for each question.
type Prompter struct {
	in    *os.File
	lines *bufio.Scanner
	out   io.Writer
}

// New returns one that asks on out, if in is a terminal.
func New(in *os.File, out io.Writer) *Prompter {
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, maxAnswer)
	return &Prompter{in: in, lines: lines, out: out}
}

// IsTerminal reports whether there is somebody to ask.
func (p *Prompter) IsTerminal() bool { return term.IsTerminal(int(p.in.Fd())) }

// Ask returns [io.EOF] if there are no more answers. A hidden one is not echoed.
func (p *Prompter) Ask(ctx context.Context, question string, hidden bool) (string, error) {
	read := p.readLine
	if fd := int(p.in.Fd()); p.IsTerminal() {
		fmt.Fprintf(p.out, "%s: ", printable.Line(question, 400))
		if hidden {
			// An interrupt must not leave the echo off.
			if before, err := term.GetState(fd); err == nil {
				defer func() { _ = term.Restore(fd, before) }()
			}
			defer fmt.Fprintln(p.out)
			read = func() (string, error) {
				answer, err := term.ReadPassword(fd)
				return string(answer), err
			}
		}
	}
	return Interruptibly(ctx, read)
}

// Confirm asks a question whose answer is no unless it is yes.
func (p *Prompter) Confirm(ctx context.Context, question string) (bool, error) {
	answer, err := p.Ask(ctx, question+" [y/N]", false)
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes", err
}

func (p *Prompter) readLine() (string, error) {
	if p.lines.Scan() {
		return strings.TrimPrefix(p.lines.Text(), "\uFEFF"), nil
	}
	if err := p.lines.Err(); err != nil {
		return "", fmt.Errorf("reading an answer: %w", err)
	}
	return "", io.EOF
}

// Interruptibly gives up a read that blocks when ctx ends. The program is then about to exit.
func Interruptibly[Text string | []byte](ctx context.Context, read func() (Text, error)) (Text, error) {
	var text Text
	done := make(chan error, 1)
	go func() {
		var err error
		text, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return text, err
	case <-ctx.Done():
		return Text(""), errors.New("interrupted")
	}
}
