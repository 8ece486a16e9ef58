package configfile

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/base/lazy"
	"github.com/mcpherd/mcpherd/shared"
)

var secretName = lazy.Regexp(`^\w[\w.-]*$`)

// CheckSecretName returns a complaint that reads on from "the name".
func CheckSecretName(name string) error {
	if len(name) > maxNameLength {
		return fmt.Errorf("must be at most %d bytes long", maxNameLength)
	}
	if !secretName().MatchString(name) {
		return errors.New("must be ASCII letters, digits and underscores, with dots or dashes after the first")
	}
	return nil
}

func (d *decoder) secret(block *hcl.Block, earlier []config.Secret) config.Secret {
	secret := config.Secret{Name: block.Labels[0]}
	s := d.open(block.Body, block.DefRange, secretLayout)
	s.text("command", shared.TypeCommand, &secret.Command)
	s.list("args", &secret.Args)
	quantity(s, "timeout", &secret.Timeout, ParseTimeout, hcl.DiagError)
	s.report(secretProblems(secret, earlier))
	return secret
}

func secretProblems(s config.Secret, earlier []config.Secret) (found problems) {
	if err := CheckSecretName(s.Name); err != nil {
		found = append(found, problem{"name", err.Error()})
	}
	found.addIf(slices.ContainsFunc(earlier, func(other config.Secret) bool { return other.Name == s.Name }), "name", "is taken by another secret")
	found.addIf(s.Command == "", "command", "is required: give the program that prints the secret. One from mcpherd secret set needs no block")
	found.addIf(s.Timeout < 0, "timeout", "must not be negative")
	return found
}
