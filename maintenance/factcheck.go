package maintenance

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"

	"github.com/daytwo/daytwo/internal/suggest"
)

// An expression takes a missing key of a map for nil, and `after.facts.fans != 0` would pass
// on a switch that has no such fact. So each use of one becomes a call that fails instead.

// factFunction is no identifier, so that no expression can have a variable of this name.
const factFunction = "own fact"

// expressionOptions returns what every check is compiled with.
func expressionOptions() []expr.Option {
	read := func(args ...any) (any, error) {
		snapshot, isSnapshot := args[0].(*Snapshot)
		if !isSnapshot {
			return nil, errors.New("only before, after and previous have facts")
		}
		return snapshot.factNamed(fmt.Sprint(args[1]))
	}
	return []expr.Option{expr.Env(checkEnv{}), expr.Function(factFunction, read), expr.Patch(factPatcher{})}
}

// A missingFactError says that a check named a fact that the device did not give.
type missingFactError string

func (e missingFactError) Error() string { return string(e) }

func (s *Snapshot) factNamed(name string) (any, error) {
	if why := s.lacks(ownFact(name)); why != "" {
		return nil, missingFactError(why)
	}
	if value := s.Facts[name].plain(); value != nil {
		return value, nil
	}
	names := slices.Collect(maps.Keys(s.Facts))
	for fact := range s.Unread {
		if own, isOwn := strings.CutPrefix(string(fact), string(ownFact(""))); isOwn {
			names = append(names, own)
		}
	}
	if len(names) == 0 {
		return nil, missingFactError(fmt.Sprintf("it has no fact %.60q, and its driver gives none", name))
	}
	slices.Sort(names)
	return nil, missingFactError(fmt.Sprintf("it has no fact %.60q (it has %.400s)%s", name, strings.Join(names, ", "), suggest.Hint(name, names)))
}

type factPatcher struct{}

// Visit implements [ast.Visitor].
func (factPatcher) Visit(node *ast.Node) {
	fact, isMember := (*node).(*ast.MemberNode)
	if !isMember || !namesFacts(fact.Node) {
		return
	}
	snapshot := fact.Node.(*ast.MemberNode).Node
	ast.Patch(node, &ast.CallNode{Callee: &ast.IdentifierNode{Value: factFunction}, Arguments: []ast.Node{snapshot, fact.Property}})
}

// namesFacts reports whether a node is the field "facts" of something.
func namesFacts(node ast.Node) bool {
	member, isMember := node.(*ast.MemberNode)
	if !isMember {
		return false
	}
	name, isText := member.Property.(*ast.StringNode)
	return isText && name.Value == "facts"
}
