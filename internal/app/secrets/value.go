package secrets

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/mcpherd/mcpherd/internal/configfile"
	"github.com/mcpherd/mcpherd/internal/configfile/secret"
)

// Check refuses a secret that could not reach a server as it is.
func Check(name, value string) error {
	if err := configfile.CheckSecretName(name); err != nil {
		return fmt.Errorf("%q cannot name a secret: a name %w", name, err)
	}
	switch {
	case value == "":
		return fmt.Errorf("secret %q is empty", name)
	case len(value) > secret.MaxSize:
		return fmt.Errorf("secret %q is over the limit of %d bytes", name, secret.MaxSize)
	case !utf8.ValidString(value) || strings.ContainsRune(value, 0) || !norm.NFC.IsNormalString(value):
		return fmt.Errorf("secret %q is not text in Unicode's form NFC", name)
	}
	return nil
}
