package command

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/daytwo/daytwo/internal/secret"
)

const hidden = "<hidden>"

// The values of environment variables are masked if secretName matches, and harmlessName does not.
var (
	secretName   = regexp.MustCompile(`(?i)password|passwd|passphrase|secret|token|credential|authorization|auth_config|(pass|pwd)$|(^|_)(pw|auth|creds|(api)?key)$|(^|_)pat(_|$)`)
	harmlessName = regexp.MustCompile(`(?i)^((old)?pwd|\w*(by|com|ask)pass)$`)
)

// A secretContext is text that gives a secret away.
type secretContext struct {
	// words are in lower case, and every match holds one. Looking for them first spares
	// most of a long log the pattern, which is far slower.
	words []string
	// pattern has two groups, which are kept. What is between them is masked.
	pattern *regexp.Regexp
}

var secretContexts = []secretContext{
	{
		words:   []string{"private key"},
		pattern: regexp.MustCompile(`(?s)(-----BEGIN [A-Z ]*PRIVATE KEY-----).*?(-----END [A-Z ]*PRIVATE KEY-----|$)`),
	},
	{
		words:   []string{"://"},
		pattern: regexp.MustCompile(`(://[^/\s:@]*:)\S+(@)`),
	},
	{
		words:   []string{"authorization"},
		pattern: regexp.MustCompile(`(?i)(authorization"?: *)[^\r\n]+()`),
	},
	{
		words:   []string{"passw", "secret", "token", "apikey", "api_key", "api-key"},
		pattern: regexp.MustCompile(`(?i)((?:password|passwd|secret|token|api[_-]?key)(?:=|" *: *))(?:"[^"]*"|(?:'[^']*'|\\')+|[^\s"'&]+)()`),
	},
	{
		words:   []string{"password", "token", "key-data"},
		pattern: regexp.MustCompile(`(?im)(^[ \t]*[a-z_-]*(?:password|token|key-data): +)\S+([ \t\r]*$)`),
	},
	{
		words:   []string{"password", "token"},
		pattern: regexp.MustCompile(`(--[a-z-]*(?:password|token) +)(?:"[^"]*"|(?:'[^']*'|\\')+|\S+)()`),
	},
}

// A masker hides secrets in what commands print.
type masker struct {
	values *secret.Masker
}

// newMasker takes the environment that commands get, which is where their secrets come from.
func newMasker(environ []string) masker {
	var secrets []string
	for _, variable := range environ {
		name, value, _ := strings.Cut(variable, "=")
		if secretName.MatchString(name) && !harmlessName.MatchString(name) {
			secrets = append(secrets, value)
		}
		for word := range strings.FieldsSeq(value) {
			secrets = append(secrets, secret.PasswordsIn(word)...)
		}
	}
	var printed []string
	for _, value := range secrets {
		printed = append(printed, value)
		printed = append(printed, shellForms(value)...)
	}
	return masker{values: secret.NewMasker(printed)}
}

var (
	doubleQuoted = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`")
	dollarQuoted = strings.NewReplacer(`\`, `\\`, "'", `\'`, "\t", `\t`, "\r", `\r`, "\n", `\n`)
)

// shellForms returns a value as a shell quotes it in a trace or a list of its variables.
func shellForms(value string) []string {
	escaped := dollarQuoted.Replace(value)
	// In the C locale, bash writes each byte that is not printable ASCII in octal.
	var octal strings.Builder
	for _, b := range []byte(escaped) {
		if b < ' ' || b > '~' {
			fmt.Fprintf(&octal, `\%03o`, b)
		} else {
			octal.WriteByte(b)
		}
	}
	return []string{
		strings.ReplaceAll(value, "'", `'\''`),
		strings.ReplaceAll(value, "'", `'"'"'`),
		doubleQuoted.Replace(value),
		escaped,
		octal.String(),
	}
}

func (m masker) mask(text string) string {
	text = m.values.Mask(text)
	lower := strings.ToLower(text)
	occurs := func(word string) bool { return strings.Contains(lower, word) }
	for _, context := range secretContexts {
		if slices.ContainsFunc(context.words, occurs) {
			text = context.pattern.ReplaceAllString(text, "${1}"+hidden+"${2}")
		}
	}
	return text
}
