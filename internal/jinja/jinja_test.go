package jinja

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/daytwo/daytwo/internal/source"
	"github.com/daytwo/daytwo/internal/testenv"
	"github.com/daytwo/daytwo/internal/yamlfile"
)

// Each template of the corpus renders as Python's Jinja does, except that an undefined name is an error.
func TestPythonsAnswers(t *testing.T) {
	data, err := os.ReadFile(testenv.Corpus(t, "minispec/jinja_cases.json"))
	if err != nil {
		t.Fatal(err)
	}
	var cases []struct {
		Name, Template, Want string
		Context              json.RawMessage
	}
	if err := json.Unmarshal(data, &cases); err != nil {
		t.Fatal(err)
	}
	// docs/minispec.md lists these differences from Python.
	differs := map[string]string{
		"tojson_list": `["srv-1","srv-2","srv-3"]`,
		"tojson_dict": `{"name":"hare","port":8008}`,
	}
	if len(cases) == 0 {
		t.Fatal("the corpus has no cases")
	}
	matched := 0
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			// Unlike encoding/json, yamlfile keeps whole numbers whole.
			vars, err := yamlfile.Parse(c.Name, c.Context)
			if err != nil {
				t.Fatal(err)
			}
			got, err := Render(c.Name, []byte(c.Template), Options{Vars: vars.Value().(map[string]any)})
			switch {
			case strings.HasPrefix(c.Name, "undefined_"):
				if err == nil || !strings.Contains(err.Error(), "is undefined") {
					t.Errorf("got %q, %v; want an undefined name", got.Text, err)
				}
			case err == nil && got.Text == c.Want:
				matched++
			case err != nil || got.Text != differs[c.Name] || got.Text == "":
				t.Errorf("got %q, %v; want %q", got.Text, err, c.Want)
			}
		})
	}
	t.Logf("%d of %d match Python", matched, len(cases))
}

var options = Options{
	Vars: map[string]any{"level": "node", "flow": "upgrade", "nodes": []string{"a", "b"}, "ports": map[string]int{"ssh": 22}},
	Includes: fstest.MapFS{
		"part.j2":   {Data: []byte("\xef\xbb\xbfx: {{ level }}\r\n")},
		"macros.j2": {Data: []byte("{% macro hi(n) %}hi {{ n }}{% endmacro %}")},
		"base.j2":   {Data: []byte("<{% block body %}base{% endblock %}>")},
		"loop.j2":   {Data: []byte("{% include 'loop.j2' %}")},
		"parent.j2": {Data: []byte("{% extends 'parent.j2' %}")},
		"broken.j2": {Data: []byte("\n{{ level in ( }}")},
	},
}

// A templateCase is a template with its output, or with a part of its error.
type templateCase struct {
	template string
	want     string
}

// name is the start of the template, since some are very long.
func (c templateCase) name() string {
	return fmt.Sprintf("%.60s", c.template)
}

// The answers are Python's.
var rendered = []templateCase{
	{"{{ level in 'node,cluster'.split(',') }}", "True"},
	{"{{ 'NODE' in level | upper }}", "True"},
	{"{{ level in('a','node') }} {{ level in ['x'] + ['y'] }}", "True False"},
	{"{{ 'no' ~ 'de' in [level] }} {{ level not in () }}", "True True"},
	{"{{ level == 'node'\n   and flow == 'upgrade' }}", "True"},
	{"{{ 'b' > 'a' }} {{ 'b' is gt 'a' }} {{ 1 == 1.0 }} {{ '1' == 1 }} {{ true == 1 }}", "True True True False True"},
	{"{{ [1, [2]] == [1, [2]] }} {{ {'ssh': 22} == ports }} {{ {} == ports }}", "True True False"},
	{"{{ not 0 }} {{ not 3 }} {{ not {} }} {{ not none }}", "True False True True"},
	{"{{ -7 // 2 }} {{ -7 % 3 }} {{ 2 ** -1 }} {{ 1 + 2 * 3 }} {{ '-' * 3 }}", "-4 2 0.5 7 ---"},
	{"{{ nope if nope is defined else 'x' }}{{ nope is defined and nope }}", "xFalse"},
	{"{{ ports.web | default(80) }} {{ ports['web'] is undefined }} {{ ports.ssh }}", "80 True 22"},
	{"{{ '' if true else 'x' }}|{{ none if true else 1 }}", "|None"},
	{"{{ nodes | reverse | join }} {{ 'añb' | reverse }} {{ nodes[-2] }} {{ nodes.1 }}", "ba bña a b"},
	{"{{ ' a  b '.split() }} {{ 'a,b,c'.split(',', 1) }}", "['a', 'b'] ['a', 'b,c']"},
	{"{{ '%s:%03d%%' % (1, 2) }} {{ '%s' % level }} {{ '%.1f' | format(2) }}", "1:002% node 2.0"},
	{`{{ 'a\\' }}{{ "\"\d" }}{{ 'x' 'y' }}{{ '}}' }}`, `a\"\dxy}}`},
	{"{% for c in 'añ' %}[{{ c }}]{% endfor %}{% for k in {'z': 1, 'a': 2} %}{{ k }}{% endfor %}", "[a][ñ]za"},
	{"{% for k, v in ports.items() %}{{ k }}{{ v }}{% endfor %}{% for i in range(3, 0, -1) %}{{ i }}{% endfor %}", "ssh22321"},
	{"{% set r = range(2) %}{{ r | join }}{{ r | join }}", "0101"},
	{"{% set ns = namespace(l=[]) %}{% for n in nodes %}{% set ns.l = ns.l + [n] %}{% endfor %}{{ ns.l | join }}", "ab"},
	{"{% macro f(n) %}{{ n }}{% if n %}{{ f(n - 1) }}{% endif %}{% endmacro %}{{ f(50) | length }}", "92"},
	{"a {%- raw -%} {{ {%- endraw -%} b{% raw %}{% endraw %}", "a{{b"},
	{"{% include 'part.j2' %}|{% include 'gone.j2' ignore missing %}", "x: node|"},
	{"{% import 'macros.j2' as m %}{% from 'macros.j2' import hi as ho %}{{ m.hi(1) }},{{ ho(2) }}", "hi 1,hi 2"},
	{"{% extends 'base.j2' %}{% block body %}mine {{ super() }}{% endblock body %}", "<mine base>"},
	{"{{ [{'a': 1}, {}] | selectattr('a', 'defined') | map(attribute='a') | list }} {{ ['a', 'c'] | reject('gt', 'b') | list }}", "[1] ['a']"},
	{"{{ [ports][0].get('x', 1) }} {{ ports.keys() | join }} {{ ports.values() | join }} {{ 'ñ'[0] }} {{ {1: 'a'}[1] }}", "1 ssh 22 ñ a"},
	{"{{ nodes[5:] }} {{ level[:99] }} {{ level[3:1] }}|{{ level[-99:2] }}", "[] node |no"},
}

// Expressions, statements and includes give the same text as in Python.
func TestRender(t *testing.T) {
	for _, c := range rendered {
		t.Run(c.name(), func(t *testing.T) {
			got, err := Render("t", []byte(c.template), options)
			if err != nil || got.Text != c.want {
				t.Errorf("got %q, %v; want %q", got.Text, err, c.want)
			}
		})
	}
}

var refused = []templateCase{
	{"\n{{ levle == 'node' }}", `t:2: "levle" is undefined; did you mean "level"?`},
	{"{{ levle in ('node', 'cluster') }}", `t:1: "levle" is undefined`},
	{"{{ level in (node, cluster) }}", `"node" is undefined`},
	{"{{ levle is none }}", `"levle" is undefined`},
	{"{{ [levle] | length }}", `"levle" is undefined`},
	{"{{ levle | upper | default('x') }}", `"levle" is undefined`},
	{"{{ (levle == 'x') | default(true) }}", `"levle" is undefined`},
	{"{% if levle.startswith('n') %}{% endif %}", `"levle" is undefined`},
	{"{% for n in nodse %}{% endfor %}", `"nodse" is undefined`},
	{"{% for n in nodes if nn %}{% endfor %}", `"nn" is undefined`},
	{"{{ rnage(3) }}", `"rnage" is undefined`},
	{"{% macro m(a) %}{{ a }}{% endmacro %}{{ m() }}", `t:1:`},
	{"{{ nodes | selectattr('nope') | list }}", `t:1:`},
	{"{{ nodes | select('nope') | list }}", `t:1:`},
	{"{{ nodes | map('nope') | list }}", `t:1:`},
	{"a\n\n{{ level in ('node', 'cluster' }}\nb", "t:3: unbalanced bracket: a ) is missing"},
	{"{{ level in 'node', 'cluster') }}", "this ) closes nothing"},
	{"{{ level = 'node' }}", `found "="`},
	{"{{ level == 'node' && true }}", "unexpected character '&'"},
	{"{{ $URL }}", "unexpected character '$'"},
	{"{{ level == 'node }}", "never closed"},
	{"{{ level", "never closed"},
	{"echo ${#a}", "raw"},
	{"{{ level | uper }}", "unknown filter"},
	{"{{ level is defnied }}", `did you mean "defined"`},
	{"{{ level.upper }}", "level.upper"},
	{"\n{% if true %}\n", "t:2: this {% if %} has no {% endif %}"},
	{"{% if true %}{% else %}{% else %}{% endif %}", "belongs to no"},
	{"{% if true %}{% endfor %}", "still open"},
	{"{% esle %}", `did you mean "else"`},
	{"{{ 1 // 0 }}", "undefined or too large"},
	{"{{ 1.5 | round(400) }}", "limit"},
	{"{{ 1 < 'a' }}", "cannot compare"},
	{"{{ 1 in 5 }}", "cannot look for"},
	{"{{ 'a' + 1 }}", "cannot work out"},
	{"{{ 0755 }}", "starts with 0"},
	{"{% for x in 5 %}{% endfor %}", "cannot loop"},
	{"{% set a, b = [1] %}", "cannot unpack"},
	{"{% for a, b, c in nodes %}{% endfor %}", "one name or two, got 3"},
	{"{{ range() }}", "got 0 arguments"},
	{"{{ range('3') }}", "whole numbers, got '3'"},
	{"{% include 5 %}", "must be a string, got 5"},
	{"{% set _ = nodes.append(1) %}", "cannot be changed"},
	{"\n{% include 'gone.j2' %}", `t:2: there is no file "gone.j2"`},
	{"{% include '../x' ignore missing %}", "outside"},
	{"{% include '/etc/hostname' %}", "outside"},
	{"{% extends '/' %}", "outside"},
	{"{% include 'broken.j2' ignore missing %}", "broken.j2:2: unbalanced"},

	{"{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "recurses"},
	{"{% macro f(a=f()) %}{% endmacro %}{{ f() }}", "t:1:"},
	{"{% for x in [1] recursive %}{{ loop([1]) }}{% endfor %}", "recurses"},
	{"{% block b %}{{ self.b() }}{% endblock %}", "recurses"},
	{"{% include 'loop.j2' %}", "recurses"},
	{"{% set ns = namespace() %}{% set ns.a = [ns] %}{{ ns }}", "nested"},
	{"{% set a = [] %}" + strings.Repeat("{% set a = [a, a] %}", 60) + "{{ a }}", "steps"},
	{"{% extends 'parent.j2' %}", "recurses"},
	{"{% for i in range(1000000000) %}{% endfor %}", "steps"},
	{"{% set r = range(999) %}{% for i in r %}{% for j in r %}{% for k in r %}{% endfor %}{% endfor %}{% endfor %}", "steps"},
	{"{{ 'x' * 10000000000 }}", "larger than the limit"},
	{"{% set a = 'x' %}" + strings.Repeat("{% set a = a ~ a %}", 60), "limit"},
	{"{{ " + strings.Repeat("(", 5000) + "1" + strings.Repeat(")", 5000) + " }}", "nested"},
	{"{{ 1" + strings.Repeat("+1", 5000) + " }}", "nested"},
	{strings.Repeat("{% if true %}", 5000), "nested"},
	{strings.Repeat("x", MaxSize+1), "larger than the limit"},
}

// A template that is wrong, or past a limit, gets an error that has its place and names the cause.
func TestRefusals(t *testing.T) {
	for _, c := range refused {
		t.Run(c.name(), func(t *testing.T) {
			got, err := Render("t", []byte(c.template), options)
			_, hasPlace := errors.AsType[*source.Error](err)
			if !hasPlace || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %.100q, %v; want an error with %q", got.Text, err, c.want)
			}
		})
	}
}

func TestNoIncludesWithoutAFileSystem(t *testing.T) {
	for _, template := range []string{"{% include 'jinja.go' %}", "{% extends 'jinja.go' %}"} {
		t.Run(template, func(t *testing.T) {
			if _, err := Render("t", []byte(template), Options{}); err == nil || !strings.Contains(err.Error(), "outside") {
				t.Errorf("got %v", err)
			}
		})
	}
}

// Each line of the output is traced to the line of the template that made it.
func TestSourceLines(t *testing.T) {
	template := "1\n{#\n#}{% if false %}\n4\n{% endif %}5\n{% for n in nodes -%}\n  7\n{% endfor -%}\n{{ '9\\n9' }}\n{% include 'part.j2' %}\n11"
	out, err := Render("t", []byte(template), options)
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []int{1, 5, 7, 7, 9, 9, 10, 11} {
		if got := out.SourceLine(i + 1); got != want {
			t.Errorf("line %d of %q comes from line %d, want %d", i+1, out.Text, got, want)
		}
	}
}

func FuzzRender(f *testing.F) {
	for _, c := range append(rendered, refused[:40]...) {
		f.Add(c.template)
	}
	f.Fuzz(func(t *testing.T, template string) {
		_, err := Render("t", []byte(template), options)
		if _, ok := errors.AsType[*source.Error](err); err != nil && !ok {
			t.Errorf("the error has no place: %v", err)
		}
	})
}
