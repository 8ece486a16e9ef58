package oauth

import "strings"

// LoginCommand returns "mcpherd login" with its arguments, quoted for a shell.
func LoginCommand(args ...string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.:/=@%+,"
	words := []string{"mcpherd", "login"}
	for _, arg := range args {
		if strings.Trim(arg, plain) != "" {
			arg = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
		words = append(words, arg)
	}
	return strings.Join(words, " ")
}
