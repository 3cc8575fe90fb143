package yamlfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/daytwo/daytwo/internal/source"
	"github.com/daytwo/daytwo/internal/testenv"
)

// Each way of writing YAML gives the value that its author meant.
func TestValues(t *testing.T) {
	longKey := strings.Repeat("k", 200)
	cases := []struct{ name, text, want string }{
		{"a BOM and CRLF", "\ufeff# c\r\na: \"x\r\n  y\"\r\n", `{"a":"x y"}`},
		{"numbers keep their text", "[1.20, 0755, 1.5, 7, no, 'no', ~, !!str 010]", `["1.20","0755",1.5,7,false,"no",null,"010"]`},
		{"a no-break space in a block", "a: |\n  b:\u00a0c\n", "{\"a\":\"b:\u00a0c\\n\"}"},
		{"an empty last item", "a:\n- x\n-\nb: 1", `{"a":["x",null],"b":1}`},
		{"an empty last item with an anchor", "a:\n- &x\nb: *x", `{"a":[null],"b":null}`},
		{"an empty value before an anchored key", "a:\n&x b: 1", `{"a":null,"b":1}`},
		{"empty values in braces", "{a: , b: [c: ], d: }", `{"a":null,"b":[{"c":null}],"d":null}`},
		{"the earlier merge wins", "a: &a {k: 1}\nb: &b {k: 2}\nc: {<<: [*a, *b]}", `{"a":{"k":1},"b":{"k":2},"c":{"k":1}}`},
		{"a map's own key wins", "a: &a {k: 1}\nc:\n  k: 3\n  <<: *a", `{"a":{"k":1},"c":{"k":3}}`},
		{"an empty document first", "---\n---\na: |\n  x\n  y\nb: >-\n  x\n  y\n...\n", `{"a":"x\ny\n","b":"x y"}`},
		{"compact nesting", "- a: 1\n  b:\n    - - 2\n- {c: [], d: {}}", `[{"a":1,"b":[[2]]},{"c":[],"d":{}}]`},
		{"an explicit key", "- ? " + longKey + "\n    == false\n  : why", `[{"` + longKey + ` == false":"why"}]`},
		{"Ruby's tag before quotes", "a: ! '*'", `{"a":"*"}`},
		{"flags on further lines", "a: rm\n  -r\n    -f # both\n\nb: 1", `{"a":"rm -r -f","b":1}`},
		{"flags on the last lines", "a:\n  rm\n    -r\n\n", `{"a":"rm -r"}`},
		{"spaces at the end of a stripped block", "a: |-\n  x \nb: 1", `{"a":"x ","b":1}`},
		{"tabs in double quotes", "a:\t\"x\ty\"\nb: [\"\t1\t2\", z]", `{"a":"x\ty","b":["\t1\t2","z"]}`},
		{"escapes", `a: "\\users \x41\u0042"`, `{"a":"\\users AB"}`},
		{"no last line break", "a: |\n  x", `{"a":"x\n"}`},
	}
	for _, test := range cases {
		t.Run(test.name, func(t *testing.T) {
			doc, err := Parse("f", []byte(test.text))
			if err != nil {
				t.Fatal(err)
			}
			if got := testenv.Must(json.Marshal(doc.Value())); string(got) != test.want {
				t.Errorf("got %s, want %s", got, test.want)
			}
		})
	}
}

// Each key and each value knows the line on which it starts.
func TestLines(t *testing.T) {
	doc := testenv.Must(Parse("f", []byte("a:\nb: |\n  x\nc: rm\n  -r\nd: # why\n  rm\n    -r\ne:\n  - 1\nf:\n  g: 1")))
	var lines []int
	for _, field := range doc.Fields {
		lines = append(lines, field.Line, field.Value.Line)
	}
	if want := []int{1, 1, 2, 2, 4, 4, 6, 7, 9, 10, 11, 12}; !slices.Equal(lines, want) {
		t.Errorf("got %v, want %v", lines, want)
	}
}

func keys(n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, "k%d:\n", i)
	}
	return text.String()
}

// A file that is wrong, ambiguous or past a limit gets an error with its line and its cause.
func TestRefusals(t *testing.T) {
	cases := []struct {
		name, text string
		line       int
		cause      string
	}{
		{"a repeated key", "a: 1\na: 2", 2, "already set"},
		{"a second document", "a: 1\n---\n---\nb: 2", 4, "second YAML document"},
		{"a tab that indents", "a:\n\tb: 1", 2, "a tab"},
		{"a tab in double quotes", "a: 1\nb: [\"x\ty\n  y\", z]", 2, "a tab inside double quotes"},
		{"a tab in plain text", "a: x\ty", 1, "a tab inside unquoted"},
		{"an alias in its anchor", "a: &a [*a]", 1, "no finished anchor"},
		{"uneven indentation", "a:\n  b: 1\n c: 2", 3, "indentation"},
		{"a list under a value", "a: x\n  - b: c", 1, "indentation"},
		{"an open bracket", "a: [1", 1, "]"},
		{"a missing comma", "a: [\n  b: 1\n  c: 2\n]", 1, "a comma"},
		{"a missing comma on one line", "a: 1\nb: {ring: 0 site: x}", 2, "a comma"},
		{"a key that is indented too far", "a: 1\n  b: 2", 2, "indentation"},
		{"a template", "a: {{ v }}", 1, "template"},
		{"a Windows path", "a: \"\\u00e9\"\nb: [\"é\\n\", \"C:\\users\"]", 2, "single quotes"},
		{"a short escape", "a: \"caf\\u00e\"\nb: 1", 1, "single quotes"},
		{"a colon in a value", "a: b: c", 1, "quotes"},
		{"a port in braces", "{ends: [leaf1:eth0]}", 1, "needs quotes"},
		{"a quoted key after an empty block", "a: |\n\n\"b\": 1", 3, "empty |"},
		{"an unknown tag", "a: !important x", 1, "unknown tag"},
		{"a negated command", "a: ! grep x", 1, "needs quotes"},
		{"a pattern on the last line", "- !*.md", 1, "needs quotes"},
		{"a no-break space after a key", "a:\n  cmd:\u00a0cp", 2, "a no-break space"},
		{"a no-break space that indents", "a:\n\u00a0\u00a0b: 1", 2, "a no-break space"},
		{"too many marks", "[" + strings.Repeat("1,", maxMarks), 1, "limit"},
		{"too deep in brackets", strings.Repeat("[", 500), 1, "limit"},
		{"too deep in dashes", strings.Repeat("- ", 500), 1, "limit"},
		{"too deep in pairs", strings.Repeat("[a: ", 51) + strings.Repeat("]", 51), 1, "limit"},
		{"too many tags", strings.Repeat("!a ", 500), 1, "needs quotes"},
		{"too many keys", keys(MaxKeys + 1), MaxKeys + 1, "limit"},
		{"too many bare keys", "[" + strings.Repeat("{a}, ", maxBareKeys+1) + "]", 1, "limit"},
		{"too many explicit keys with no value", strings.Repeat("- ? a\n", maxBareKeys+1), maxBareKeys + 1, "limit"},
		{"too much repeated", "a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 9) + "]", 2, "limit"},
	}
	for _, test := range cases {
		t.Run(test.name, func(t *testing.T) {
			_, err := Parse("f", []byte(test.text))
			var fault *source.Error
			if !errors.As(err, &fault) || fault.Line != test.line || !strings.Contains(fault.Message, test.cause) {
				t.Errorf("got %v, want line %d and %q", err, test.line, test.cause)
			}
		})
	}
}

func TestTheLimitOnKeysIsForEachMap(t *testing.T) {
	item := "- " + strings.ReplaceAll(strings.TrimSpace(keys(MaxKeys)), "\n", "\n  ") + "\n"
	if _, err := Parse("f", []byte(item+item)); err != nil {
		t.Error(err)
	}
}

func TestAnotherProgramsTagIsRefusedOnlyWhenDecoded(t *testing.T) {
	docs := testenv.Must(ParseAll("f", []byte("kind: Other\nvalue: !Ref x")))
	var head struct{ Kind string }
	if err := docs[0].DecodeLoose(&head); err != nil {
		t.Error(err)
	}
	var whole struct{ Kind, Value string }
	if err := docs[0].Decode(&whole); err == nil {
		t.Errorf("got %+v", whole)
	}
}

// Decoding ignores a key's letter case, keeps a version's text, and suggests a key for a misspelt one.
func TestDecode(t *testing.T) {
	var v struct {
		Version string        `json:"version"`
		Wait    time.Duration `json:"wait"`
	}
	doc, _ := Parse("f", []byte("Version: 1.20\nwait: 90s"))
	if err := doc.Decode(&v); err != nil || v.Version != "1.20" || v.Wait != 90*time.Second {
		t.Errorf("got %+v, %v", v, err)
	}
	doc, _ = Parse("f", []byte("\nverison: 1"))
	if err := doc.Decode(&v); err == nil || err.Error() != `f:2: unknown key "verison"; did you mean "version"?` {
		t.Errorf("got %v", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte("a: &x {b: [1, 'c']}\nd:\n  <<: *x\n  e: |\n    f\n---\n- g"))
	f.Fuzz(func(_ *testing.T, data []byte) {
		docs, _ := ParseAll("f", data)
		for _, doc := range docs {
			doc.Value()
		}
	})
}
