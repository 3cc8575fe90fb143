package junos

import (
	"fmt"
	"html"
	"regexp"
	"slices"
	"strings"
)

// A fakeConfig is set statements, each as its words joined by tabs. It shares no
// code with the driver's tree.
type fakeConfig []string

var fakeWords = regexp.MustCompile(`"([^"]*)"|(\S+)`)

func under(prefix string) func(string) bool {
	return func(s string) bool { return s == prefix || strings.HasPrefix(s, prefix+"\t") }
}

func (c fakeConfig) load(text string) (fakeConfig, error) {
	c = slices.Clone(c)
	for line := range strings.Lines(strings.TrimSpace(text)) {
		var words []string
		for _, m := range fakeWords.FindAllStringSubmatch(line, -1) {
			words = append(words, m[1]+m[2])
		}
		if len(words) == 0 {
			continue
		}
		n := len(words)
		statement := strings.Join(words[1:], "\t")
		switch words[0] {
		case "set":
			if !slices.Contains(c, statement) {
				c = append(c, statement)
			}
		case "delete":
			c = slices.DeleteFunc(c, under(statement))
		case "insert":
			chain := strings.Join(words[1:n-3], "\t") + "\t"
			from := slices.Index(c, chain+words[n-3])
			if from < 0 || !slices.Contains(c, chain+words[n-1]) {
				return nil, fmt.Errorf("statement not found: %s", line)
			}
			c = slices.Delete(c, from, from+1)
			c = slices.Insert(c, slices.Index(c, chain+words[n-1]), chain+words[n-3])
		default:
			return nil, fmt.Errorf("syntax error: %s", line)
		}
	}
	return c, nil
}

func (c fakeConfig) has(statement string) bool {
	return slices.ContainsFunc(c, under(strings.ReplaceAll(statement, " ", "\t")))
}

// filtered keeps the top-level blocks that a request's filter names, and the groups that it names.
func (c fakeConfig) filtered(filter string) fakeConfig {
	return slices.DeleteFunc(slices.Clone(c), func(s string) bool {
		words := strings.Split(s, "\t")
		if words[0] == "groups" {
			return !strings.Contains(filter, "<groups><name>"+words[1]+"</name></groups>")
		}
		return !strings.Contains(filter, "<"+words[0]+"/>")
	})
}

// inherited puts the applied groups' statements after the explicit ones.
func (c fakeConfig) inherited() fakeConfig {
	all := slices.DeleteFunc(slices.Clone(c), under("groups"))
	for _, s := range c {
		if words := strings.SplitN(s, "\t", 3); words[0] == "groups" && slices.Contains(c, "apply-groups\t"+words[1]) {
			all = append(all, words[2])
		}
	}
	return all
}

func (c fakeConfig) chain(path string) (policies []string) {
	for _, s := range c.inherited() {
		if policy, ok := strings.CutPrefix(s, strings.ReplaceAll(path+" export ", " ", "\t")); ok {
			policies = append(policies, policy)
		}
	}
	return policies
}

// fakeSchema has the XML of each keyword that takes a value, up to where its children go.
var fakeSchema = map[string][2]string{
	"interfaces":        {"<interfaces><interface><name>%s</name>", "</interface></interfaces>"},
	"routing-instances": {"<routing-instances><instance><name>%s</name>", "</instance></routing-instances>"},
	"autonomous-system": {"<autonomous-system><as-number>%s</as-number>", "</autonomous-system>"},
	"local-as":          {"<local-as><as-number>%s</as-number>", "</local-as>"},
	"local-preference":  {"<local-preference><local-preference>%s</local-preference>", "</local-preference>"},
	"esi":               {"<esi><identifier>%s</identifier>", "</esi>"},
	"added":             {"<data><name>added</name><value>%s</value>", "</data>"},
	"run":               {"<data><name>run</name><value>%s</value>", "</data>"},
	"had":               {"<data><name>had</name><value>%s</value>", "</data>"},
}

func init() {
	for _, list := range strings.Fields("groups group neighbor policy-statement term apply-macro unit address interface vrrp-group vrrp-inet6-group") {
		fakeSchema[list] = [2]string{"<" + list + "><name>%s</name>", "</" + list + ">"}
	}
	for _, leaf := range strings.Fields("export type peer-as as-path-prepend next protocol apply-groups host-name nlri-route-type cluster allow description") {
		fakeSchema[leaf] = [2]string{"<" + leaf + ">%s", "</" + leaf + ">"}
	}
}

func (c fakeConfig) xml() string {
	var order []string
	children := map[string]fakeConfig{}
	for _, s := range c {
		head, rest, _ := strings.Cut(s, "\t")
		if _, takesValue := fakeSchema[head]; takesValue {
			value, more, _ := strings.Cut(rest, "\t")
			head += "\t" + value
			rest = more
		}
		if !slices.Contains(order, head) {
			order = append(order, head)
		}
		if rest != "" {
			children[head] = append(children[head], rest)
		}
	}
	var out strings.Builder
	for _, head := range order {
		if key, value, ok := strings.Cut(head, "\t"); ok {
			out.WriteString(fmt.Sprintf(fakeSchema[key][0], html.EscapeString(value)) + children[head].xml() + fakeSchema[key][1])
		} else {
			fmt.Fprintf(&out, "<%s>%s</%[1]s>", head, children[head].xml())
		}
	}
	return out.String()
}

func (f *fake) markInactive(xml string) string {
	return strings.ReplaceAll(xml, f.inactive, strings.Replace(f.inactive, ">", ` inactive="inactive">`, 1))
}
